"""What a benchmark consists of. Gold lives in probes, and a backend is never handed a probe."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from memsys.errors import InputError
from memsys.evaluation.samples import Sample, Score, Stage
from memsys.records import Memory, Turn, fresh_id

Item = TypeVar("Item")


@dataclass(frozen=True)
class Observe:
    turns: tuple[Turn, ...]


@dataclass(frozen=True)
class Load:
    memories: tuple[Memory, ...]


@dataclass(frozen=True)
class Probe:
    """One thing to score: what is held (extraction, update), recalled (retrieval) or answered."""

    id: str
    stage: Stage
    query: str = ""
    options: tuple[str, ...] = ()
    """The replies to choose from. Without any, the reader writes one."""
    ideal: tuple[Memory, ...] | None = None
    """What a perfect memory gives here, if that is known."""
    gold: Any = None
    """Whatever the benchmark's scorer and shortcuts need."""


@dataclass(frozen=True)
class Episode:
    """The life of one backend instance."""

    user: str
    steps: tuple[Observe | Load | Probe, ...]

    @property
    def probes(self) -> list[Probe]:
        return [step for step in self.steps if isinstance(step, Probe)]

    def keeping(self, wanted: Callable[[Probe], bool]) -> "Episode":
        """Only the wanted probes, and no history after the last of them."""
        steps = [step for step in self.steps if not isinstance(step, Probe) or wanted(step)]
        while steps and not isinstance(steps[-1], Probe):
            steps.pop()
        return replace(self, steps=tuple(steps))


@dataclass(frozen=True)
class Output:
    memories: Sequence[Memory] = ()
    answer: str | None = None


@dataclass(frozen=True)
class Selection:
    """Which of a benchmark's rows the user asked for."""

    data: Path | None = None
    split: str | None = None
    limit: int | None = None
    seed: int = 0

    def sample(self, items: Iterable[Item], user: Callable[[Item], str]) -> list[Item]:
        """`limit` users' items. A smaller limit gives a subset of a larger one, in any order of the rows."""
        items = list(items)
        users = sorted({user(item) for item in items}, key=lambda name: fresh_id(self.seed, name))
        chosen = set(users[: self.limit])
        return [item for item in items if user(item) in chosen]


class Benchmark(ABC):
    """Constructed as `Class(context, selection, **options)`."""

    episodes: Sequence[Episode]
    split: str | None = None
    """The one that it read, which is its default if the user named none."""
    data: Mapping[str, str] = {}
    """Hashes of the data that it read, by name."""
    notes: Sequence[str] = ()
    """What a reader of its tables must know."""

    @abstractmethod
    def score(self, probe: Probe, output: Output) -> list[Score]:
        """Empty where there is no gold."""

    def shortcuts(self) -> Mapping[str, Callable[[Probe], Output]]:
        """Ways to score without memory. Each is a row of every table."""
        return {}

    def submission(self, samples: Sequence[Sample]) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        """One system's predictions in the official format: rows by file name."""
        return {}

    @classmethod
    def submission_options(cls, path: Path) -> Mapping[str, str]:
        """The options with which to score this file, unless the user gives others."""
        return {}

    def score_submission(self, path: Path) -> Mapping[str, list[Score]]:
        """The scores of a predictions file by probe id, with no value for the rows that it lacks."""
        raise InputError("This benchmark has no format for predictions. Use `memsys run`.")
