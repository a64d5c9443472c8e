"""What there is to learn from a benchmark's episodes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from memsys.evaluation.benchmark import Episode, Load, Observe
from memsys.records import Change, Memory, Turn


@dataclass(frozen=True)
class ExtractionExample:
    """For an extractor: some turns, the memories held before them, and what the turns change."""

    turns: tuple[Turn, ...]
    held: tuple[Memory, ...]
    changes: tuple[Change, ...]


@dataclass(frozen=True)
class Search:
    """For a retriever: a query, the memories that it needs, and the ones among which they are sought."""

    query: str
    wanted: tuple[Memory, ...]
    pool: tuple[Memory, ...]


def extraction_examples(episodes: Iterable[Episode]) -> Iterator[ExtractionExample]:
    for episode in episodes:
        held: dict[str | None, Memory] = {}
        for step in episode.steps:
            if isinstance(step, Load):
                held = {memory.id: memory for memory in step.memories}
            elif isinstance(step, Observe) and step.changes is not None:
                yield ExtractionExample(tuple(step.turns), tuple(held.values()), step.changes)
                for change in step.changes:
                    if change.action in ("modify", "delete"):
                        del held[change.target]
                    if change.action in ("add", "modify"):
                        held[change.memory.id] = change.memory


def without_set_aside(training: Sequence[Search], set_aside: Iterable[Search]) -> list[Search]:
    """Drops the validation and held-out positives from the pools, so that none is learnt as a negative."""
    barred = {memory.value for search in set_aside for memory in search.wanted}
    barred -= {memory.value for search in training for memory in search.wanted}
    return [replace(one, pool=tuple(m for m in one.pool if m.value not in barred)) for one in training]


def searches(episodes: Iterable[Episode]) -> Iterator[Search]:
    """A query that recurs, at another stage or among more distractors, is given once."""
    given = set()
    for episode in episodes:
        loaded: tuple[Memory, ...] = ()
        for step in episode.steps:
            if isinstance(step, Load):
                loaded = step.memories
            elif not isinstance(step, Observe) and step.query and step.ideal:
                key = (episode.user, step.query, tuple(memory.value for memory in step.ideal))
                if key not in given:
                    given.add(key)
                    yield Search(step.query, step.ideal, step.state or loaded)
