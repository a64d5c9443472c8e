"""The per-sample log is a run's result; every table derives from it."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Literal, get_args

from pydantic import ConfigDict, TypeAdapter, ValidationError

from memsys.errors import Failure, cause_of, first_problem
from memsys.records import Memory
from memsys.runtime.usage import Call, Size, Usage

Stage = Literal["extraction", "update", "retrieval", "generation"]
"""The four stages at which a memory system is scored."""
STAGES: tuple[Stage, ...] = get_args(Stage)
QUERY_STAGES: tuple[Stage, ...] = ("retrieval", "generation")
STAGE_DESCRIPTIONS: dict[Stage, str] = {
    "extraction": "Extraction scores which facts a system stores after reading a conversation.",
    "update": "Update scores what a system holds after facts have been added, changed or taken back.",
    "retrieval": "Retrieval scores which memories a system recalls for a query. No answer is written.",
    "generation": "Generation scores the answer that a language model, the reader, gives from the memories "
    "that a system recalls.",
}
SystemRole = Literal["backend", "reference", "control", "shortcut", "leak", "ablation", "anchor"]
ROLES: dict[SystemRole, str] = {
    "backend": "A memory system under test.",
    "reference": "It has gold memories or a larger budget, so it is not a competitor.",
    "control": "It has no memory of this user, so a backend must beat it.",
    "shortcut": "A fixed rule that needs no memory system, so a backend must beat it.",
    "leak": "A fixed rule that uses what backends never see, so they need not beat it.",
    "ablation": "A backend with gold in place of some stages, as a step of a diagnosis.",
    "anchor": "The reference with longer or shorter replies, to correct win rates for length.",
}
COMMON_METRICS = {
    "answer_gain": "How much the recalled memories raise the reader's log-probability of the gold answer, "
    "per token. 0 means that they do not help.",
    "scorer_failed": "The benchmark's own scoring code failed on these samples, so they have no score.",
}
"""Those that any benchmark's samples may have."""
NO_REPLY = "(no reply)"
"""The text that stands for a failed reply in a conversation that continues."""


@dataclass(frozen=True, slots=True)
class Score:
    """The value of one metric for one sample."""

    metric: str
    value: float | None
    """None if it could not be scored, which is not the same as 0."""
    group: str = "all"
    """A metric that is never given for `all` gets the mean of its groups there.

    Groups named `facet:value` get a table for each facet.
    """
    top: float | None = 1.0
    """The highest possible value. None for a measure that has none, such as a length."""
    bottom: float = 0.0
    """The lowest possible value. A failed sample gets it, or `top` if lower is better in this metric."""
    judged: bool = False
    """Whether a judge gave it."""


_FEEDBACK = TypeAdapter(dict[str, str])
_SCORES = TypeAdapter(list[Score], config=ConfigDict(allow_inf_nan=False))


def checked_scores(scores: object) -> list[Score]:
    """A copy that is sure to be read back from the log, whatever a plug-in put in it."""
    if not isinstance(scores, list | tuple) or not all(isinstance(score, Score) for score in scores):
        raise Failure("bad_output", f"Expected a list of Score, got {repr(scores)[:100]}.")
    try:
        checked = _SCORES.validate_python([asdict(score) for score in scores])
    except ValidationError as error:
        raise Failure("bad_output", f"Score {first_problem(error)}.") from None
    for score in checked:
        if score.value is not None and score.top is not None and not score.bottom <= score.value <= score.top:
            raise Failure("bad_output", f"{score.metric} is {score.value}, beyond its `bottom` or `top`.")
    return checked


def unscored(fault: Exception, usage: Usage) -> list[Score]:
    """A plug-in's fault in scoring is not the system's."""
    usage.failed_calls.append(f"scorer: {cause_of(fault)}")
    return [Score("scorer_failed", None)]


def forfeited(scores: Iterable[Score], lower_is_better: Collection[str]) -> list[Score]:
    """A failure's scores. An empty output can earn points, such as for holding no retracted fact."""

    def worst(score: Score) -> Score:
        return replace(score, value=score.top if score.metric in lower_is_better else score.bottom)

    return [score if score.value is None else worst(score) for score in scores if score.top is not None]


@dataclass(frozen=True)
class Judgement:
    """What `Benchmark.judge` adds to a sample: scores, and written feedback by name."""

    scores: list[Score] = field(default_factory=list)
    feedback: dict[str, str] = field(default_factory=dict)


def checked_judgement(judgement: object) -> Judgement:
    """Like `checked_scores`."""
    if not isinstance(judgement, Judgement):
        raise Failure("bad_output", f"Expected a Judgement, got {repr(judgement)[:100]}.")
    feedback = _FEEDBACK.validate_json(_FEEDBACK.dump_json(judgement.feedback, warnings=False))
    return Judgement(checked_scores(judgement.scores), feedback)


@dataclass(frozen=True)
class Sample:
    """The result of one system on one probe, which is one line of `samples.jsonl`."""

    benchmark: str
    system: str
    id: str
    user: str
    stage: Stage
    scores: list[Score]
    prompt_tokens: int
    completion_tokens: int
    seconds: float
    """This and the token counts include taking in the history since the user's previous sample."""
    failure: str | None
    """Why the system gave no output. Its scores are then the worst possible."""
    failed_calls: list[str] = field(default_factory=list)
    """The model calls that failed without stopping the system."""
    counts: dict[str, int] = field(default_factory=dict)
    """How often something was repaired, refused or cut, by name."""
    query: str = ""
    memories: list[Memory] = field(default_factory=list)
    context_tokens: int = 0
    """How much memory the reader saw."""
    answer: str | None = None
    expected: str = ""
    seed: int = 0
    """The run's seed. An experiment may have the same probe under several."""
    episode: str = ""
    """Shared by the samples of one backend instance."""
    stored: list[Memory] = field(default_factory=list)
    """The memories that the backend has added since it was last queried."""
    dropped: list[str] = field(default_factory=list)
    """The ids of the memories that it has removed since then."""
    feedback: dict[str, str] = field(default_factory=dict)
    judge_failures: list[str] = field(default_factory=list)
    """The judge's failed calls. They are not the system's fault, so they leave a score without a value."""
    judge_tokens: int = 0
    position: int = 0
    """Its place in the run's plan. The log itself is in the order in which samples were finished."""
    uncited_scores: list[Score] | None = None
    """Where the episode's memories cite no turn: the scores that count if none of the system's do."""
    fingerprint: str = ""
    """A hash of the probe and its history, which pairs it across versions of a data file. It may be empty."""
    writes: list[Call] = field(default_factory=list)
    """The cost of each call that wrote to the backend since the user's previous sample."""
    recalls: list[Call] = field(default_factory=list)
    """The same for each recall. If the backend answers for itself, that is a part of the recall."""
    held: Size | None = None
    """The number and size of the backend's memories, if it was asked to list them."""
    gold: list[Memory] = field(default_factory=list)
    """What a perfect memory recalls for the query, if that is known."""

    @property
    def key(self) -> tuple[str, str, str]:
        return self.benchmark, self.system, self.id


def by_system(samples: Iterable[Sample]) -> dict[str, list[Sample]]:
    grouped: dict[str, list[Sample]] = {}
    for sample in samples:
        grouped.setdefault(sample.system, []).append(sample)
    return grouped
