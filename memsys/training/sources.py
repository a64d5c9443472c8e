"""The data that a training command names."""

import math
import random
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from memsys.environment import Environment
from memsys.errors import InputError
from memsys.evaluation.benchmark import Benchmark, Episode
from memsys.evaluation.overlap import marks
from memsys.evaluation.plan import members_at
from memsys.io.chats.labelled import has_labels
from memsys.io.files import file_name
from memsys.io.selection import Selection
from memsys.logs.samples import STAGES, Stage
from memsys.runtime import registry
from memsys.runtime.trust import record_named
from memsys.training.split import Part, split

Example = TypeVar("Example")

_WEIGHTED = re.compile(r"(?P<name>.+)@(?P<weight>-?[\d.]+)")
_MOST_WEIGHT = 100


@dataclass
class Source:
    name: str
    """A benchmark's SPEC, or the path of the user's own file."""
    benchmark_name: str
    spec: str
    selection: Selection
    benchmark: Benchmark
    parts: dict[str, Part] = field(default_factory=dict)
    """By user."""
    weight: float = 1.0
    """How many times an epoch has each of its examples."""
    score_limit: int | None = None
    is_unseen: bool = False

    @property
    def short_name(self) -> str:
        return file_name(self.benchmark_name.partition("/")[0])

    def episodes(self, *parts: Part) -> list[Episode]:
        return [episode for episode in self.benchmark.episodes if self.parts[episode.user] in parts]

    def scored(self, part: Part, stage: Stage) -> list[Episode]:
        """At most `score_limit` episodes with a probe at that stage, from as many users as possible."""
        asked = [one for one in self.episodes(part) if any(probe.stage == stage for probe in one.probes)]
        limited = replace(self.selection, limit=self.score_limit)
        return limited.spread(asked, lambda one: one.user) if self.score_limit else asked

    def not_holding_out(self, seen: Collection[str]) -> "Source":
        """Moves held-out users with any of these marks to training, since they would inflate the score."""
        known = (
            e.user for e in self.episodes("held out") if not marks(self.benchmark_name, e).isdisjoint(seen)
        )
        return replace(self, parts=self.parts | dict.fromkeys(known, "training"))

    def weighted(self, examples: Sequence[Example]) -> list[Example]:
        """Each as often as the whole part of the weight says, and a seeded draw of them once more."""
        times, share = divmod(self.weight, 1)
        order = random.Random(self.selection.seed).sample(range(len(examples)), len(examples))
        drawn = sorted(order[: math.ceil(share * len(examples))])
        return [*list(examples) * int(times), *(examples[position] for position in drawn)]


def read_sources(
    names: Sequence[str],
    selection: Selection,
    environment: Environment,
    examples: Callable[[Iterable[Episode]], Iterator[object]],
    stages: Collection[Stage] = STAGES,
    unseen: Sequence[Source] = (),
) -> list[Source]:
    """Each with its users split into parts. Users who overlap with `unseen` are left out."""
    sources = _read(names, selection, environment, examples, stages)
    episodes = {one.name: (one.benchmark_name, one.benchmark.episodes) for one in sources}
    barred = {mark for one in unseen for e in one.benchmark.episodes for mark in marks(one.benchmark_name, e)}
    parts = split(episodes, selection.seed, barred)
    return [replace(source, parts=parts[source.name]) for source in sources]


def read_unseen(
    names: Sequence[str], selection: Selection, environment: Environment, stages: Collection[Stage]
) -> list[Source]:
    """Sources that only measure: all of their users are held out."""

    def probes(episodes: Iterable[Episode]) -> Iterator[object]:
        return (probe for episode in episodes for probe in episode.probes if probe.stage in stages)

    return [
        replace(source, parts={one.user: "held out" for one in source.benchmark.episodes}, is_unseen=True)
        for source in _read(names, selection, environment, probes, stages)
    ]


def _read(
    names: Sequence[str],
    selection: Selection,
    environment: Environment,
    examples: Callable[[Iterable[Episode]], Iterator[object]],
    stages: Collection[Stage],
) -> list[Source]:
    """Of a family such as `alpsbench`, the members that have `examples`."""
    sources: dict[str, Source] = {}
    for name, weight in map(_with_weight, names):
        record_named(name)
        is_file = registry.is_own_file(name)
        if is_file and not has_labels(Path(name)):
            raise InputError(
                f"{name} has no labels. Have a model write them, correct them, and train on that file: "
                f"memsys label {name} --out labelled.jsonl"
            )
        selected = replace(selection, data=Path(name)) if is_file else selection
        members = [
            Source(
                name if is_file else spec,
                member,
                spec,
                selected,
                environment.build("benchmark", spec, selected),
                weight=weight,
            )
            for member, spec in members_at("labelled" if is_file else name, stages, environment).items()
        ]
        if not (useful := [one for one in members if next(examples(one.benchmark.episodes), None)]):
            raise InputError(f"'{name}' has no gold of the kind that this model learns from.")
        sources |= {source.name: source for source in useful}
    return list(sources.values())


def _with_weight(given: str) -> tuple[str, float]:
    if not (match := _WEIGHTED.fullmatch(given)) or Path(given).is_file():
        return given, 1.0
    if not re.fullmatch(r"\d*\.?\d+", match["weight"]) or not 0 < float(match["weight"]) <= _MOST_WEIGHT:
        raise InputError(f"In '{given}', the weight must be a number above 0 and at most {_MOST_WEIGHT}.")
    return match["name"], float(match["weight"])
