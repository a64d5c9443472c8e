"""The judge that a command was given, with all that its verdicts depend on."""

from collections.abc import Collection
from dataclasses import dataclass

from memsys.environment import Environment
from memsys.errors import InputError, SetupError
from memsys.judges.judge import Judge
from memsys.judges.llm import ModelJudge
from memsys.judges.records import recorded_checks
from memsys.logs.judge_record import ANSWER_JUDGE, JudgeRecord
from memsys.records import stable_id
from memsys.runtime import registry


@dataclass(frozen=True)
class ActiveJudge:
    judge: Judge
    record: JudgeRecord
    environment: Environment
    """Its own, so that it can change while a run's outputs stay."""

    def assign(self, open_ended: Collection[str]) -> None:
        """Note what it will be asked, and refuse if it cannot answer that."""
        unable = [model.name for model in self.environment.language_models if model.scoring == "nothing"]
        if unable and not self.judge.can_weigh and (open_ended or type(self.judge).correct is Judge.correct):
            raise SetupError(
                f"The server at {unable[0]} cannot judge: it gives no log-probabilities, or its model does "
                "not begin with the verdict, as when it cannot stop thinking. Name another --judge."
            )
        if open_ended and not self.judge.can_weigh:
            raise InputError(
                f"The judge '{self.record.model}' only says whether an answer is right, and a language model "
                f"is needed for {', '.join(open_ended)}. Name one as --judge."
            )
        self.record.only_answers = not open_ended


def open_judge(environment: Environment, open_ended: Collection[str] = ()) -> ActiveJudge:
    """This finds its models, and loads no weights.

    `open_ended` names the benchmarks or checks at hand that ask more than whether an answer is right.
    Without any, the default judge is `answers`, and otherwise the language model.
    """
    given = environment.judge or (None if open_ended else ANSWER_JUDGE)
    judge, apart = environment.build_role("judge", given)
    name = str(given)
    if not isinstance(judge, Judge):
        raise SetupError(f"'{name}' is not a judge. Derive it from memsys.Judge.")
    basis: list[object] = [*(model.engine.identity(None) for model in apart.language_models), judge.version]
    if type(judge) is ModelJudge:  # A bare model and its SPEC are the same judge.
        name = apart.language_models[0].name
    else:
        name = ANSWER_JUDGE if name.strip().lower() == ANSWER_JUDGE else name
        encoders = set(apart.model_names) - {model.name for model in apart.language_models}
        basis += sorted(apart.runtime.files(encoder).revision for encoder in encoders)
        basis += [type(judge).__name__, sorted(registry.parse(name)[1].items()), *apart.parts.code().values()]
    identity = stable_id(*basis)
    record = JudgeRecord(model=name, identity=identity, checks=recorded_checks(identity))
    active = ActiveJudge(judge, record, apart)
    active.assign(open_ended)
    return active
