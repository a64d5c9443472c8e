"""The per-sample log is a run's result; every table derives from it."""

from dataclasses import dataclass, field
from typing import Literal

from memsys.records import Memory

Stage = Literal["extraction", "update", "retrieval", "generation"]


@dataclass(frozen=True, slots=True)
class Score:
    metric: str
    value: float | None
    """None if it could not be scored, which is not the same as 0."""
    group: str = "all"
    """A metric that is never given for `all` gets the mean of its groups there."""
    top: float = 1.0
    """The highest possible value. The lowest is 0."""


@dataclass(frozen=True)
class Sample:
    """One system on one probe."""

    benchmark: str
    system: str
    id: str
    user: str
    stage: Stage
    scores: list[Score]
    prompt_tokens: int
    completion_tokens: int
    seconds: float
    """Tokens and time include taking in the history since the user's previous sample."""
    failure: str | None
    """Why the system gave no output. Its scores are then 0."""
    failed_calls: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    query: str = ""
    memories: list[Memory] = field(default_factory=list)
    context_tokens: int = 0
    """How much memory the reader saw."""
    answer: str | None = None

    @property
    def key(self) -> tuple[str, str, str]:
        return self.benchmark, self.system, self.id
