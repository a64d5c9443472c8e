"""The rules of a gate, and its outcome."""

from collections.abc import Collection
from dataclasses import dataclass
from math import inf
from typing import Literal

from memsys.analysis.differences import Outcome
from memsys.errors import InputError
from memsys.logs.printable import printable
from memsys.logs.samples import Stage

Cause = Literal["drop", "too few users", "failures", "missing", "unscored", "too few probes"]


@dataclass(frozen=True)
class Rules:
    max_drop: float = 0.0
    """In each metric's own units."""
    metric: str | None = None
    """Replaces the headline metrics at the stages that have it."""
    lower_is_better: Collection[str] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.max_drop, int | float) or not 0 <= self.max_drop < inf:
            raise InputError(f"--max-drop must be a number of at least 0, not {self.max_drop!r}.")


@dataclass(frozen=True)
class MetricChange:
    """One backend's metric in a new run and in the baseline, on the probes that both have a score for."""

    run: str
    benchmark: str
    stage: Stage
    metric: str
    system: str
    baseline_system: str
    old: float
    new: float
    value: float
    """New minus old."""
    low: float | None
    high: float | None
    n: int
    users: int
    lower_is_better: bool
    verdict: Outcome
    """Of the new run, in the metric's own direction."""

    @property
    def drop(self) -> float:
        return self.value if self.lower_is_better else -self.value


@dataclass(frozen=True)
class Problem:
    """A reason why the gate fails."""

    cause: Cause
    message: str


@dataclass(frozen=True, repr=False)
class Gate:
    """The outcome of `compare` with a baseline. As a boolean, it is true if the gate passed."""

    baseline: str
    max_drop: float
    changes: list[MetricChange]
    """Each gated metric's `old` and `new` value, with the difference's interval and a `verdict`."""
    problems: list[Problem]
    """The reasons why the gate failed, each with a `cause` and a `message`."""
    notes: list[str]
    """What is worth knowing, but did not fail the gate."""

    @property
    def passed(self) -> bool:
        """Whether there are no problems."""
        return not self.problems

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        outcome = "passed" if self.passed else "failed"
        heading = f"Gate {outcome} against {self.baseline}, with --max-drop {self.max_drop:g}."
        return printable("\n".join([heading, *(f"  {problem.message}" for problem in self.problems)]))
