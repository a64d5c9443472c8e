"""The data that a training command names."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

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
from memsys.training.split import Part, split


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

    @property
    def short_name(self) -> str:
        return file_name(self.benchmark_name.partition("/")[0])

    def episodes(self, *parts: Part) -> list[Episode]:
        return [episode for episode in self.benchmark.episodes if self.parts[episode.user] in parts]


def read_sources(
    names: Sequence[str],
    selection: Selection,
    environment: Environment,
    examples: Callable[[Iterable[Episode]], Iterator[object]],
    stages: Collection[Stage] = STAGES,
    unseen: Sequence[Source] = (),
) -> list[Source]:
    """Read, checked and split, less the users who are related to those of `unseen`."""
    sources = _read(names, selection, environment, examples, stages)
    episodes = {one.name: (one.benchmark_name, one.benchmark.episodes) for one in sources}
    barred = {mark for one in unseen for e in one.benchmark.episodes for mark in marks(one.benchmark_name, e)}
    parts = split(episodes, selection.seed, barred)
    return [replace(source, parts=parts[source.name]) for source in sources]


def read_unseen(
    names: Sequence[str],
    selection: Selection,
    environment: Environment,
    examples: Callable[[Iterable[Episode]], Iterator[object]],
    stages: Collection[Stage],
) -> list[Source]:
    """Sources that only measure: all of their users are held out."""
    return [
        replace(source, parts={episode.user: "held out" for episode in source.benchmark.episodes})
        for source in _read(names, selection, environment, examples, stages)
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
    for name in names:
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
            )
            for member, spec in members_at("labelled" if is_file else name, stages, environment).items()
        ]
        if not (useful := [one for one in members if next(examples(one.benchmark.episodes), None)]):
            raise InputError(f"'{name}' has no gold of the kind that this model learns from.")
        sources |= {source.name: source for source in useful}
    return list(sources.values())
