"""The judge that a command was given, with all that its verdicts depend on."""

from dataclasses import dataclass

from memsys.environment import Environment
from memsys.errors import SetupError
from memsys.judges.judge import Judge
from memsys.judges.llm import ModelJudge
from memsys.judges.records import recorded_checks
from memsys.logs.judge_record import JudgeRecord
from memsys.records import stable_id
from memsys.runtime import registry


@dataclass(frozen=True)
class ActiveJudge:
    judge: Judge
    record: JudgeRecord
    environment: Environment
    """Its own, so that it can change while a run's outputs stay."""


def open_judge(environment: Environment) -> ActiveJudge:
    """This finds its models, and loads no weights."""
    judge, apart = environment.build_role("judge", environment.judge)
    name = str(environment.judge)
    if not isinstance(judge, Judge):
        raise SetupError(f"'{name}' is no judge. Derive it from memsys.Judge.")
    basis: list[object] = [*(model.engine.identity(None) for model in apart.language_models), judge.version]
    if type(judge) is ModelJudge:  # A bare model and its SPEC are the same judge.
        name = apart.language_models[0].name
    else:
        encoders = set(apart.model_names) - {model.name for model in apart.language_models}
        basis += sorted(apart.runtime.files(encoder).revision for encoder in encoders)
        basis += [type(judge).__name__, sorted(registry.parse(name)[1].items()), *apart.parts.code().values()]
    identity = stable_id(*basis)
    return ActiveJudge(
        judge, JudgeRecord(model=name, identity=identity, checks=recorded_checks(identity)), apart
    )
