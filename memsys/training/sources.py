"""The data that a training command names."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from memsys.environment import Environment
from memsys.errors import InputError
from memsys.evaluation.benchmark import Benchmark, Episode
from memsys.evaluation.plan import members_at
from memsys.io.chats.labelled import has_labels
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

    def episodes(self, *parts: Part) -> list[Episode]:
        return [episode for episode in self.benchmark.episodes if self.parts[episode.user] in parts]


def read_sources(
    names: Sequence[str],
    selection: Selection,
    environment: Environment,
    examples: Callable[[Iterable[Episode]], Iterator[object]],
    stages: Collection[Stage] = STAGES,
) -> list[Source]:
    """Read, checked and split. Of a family such as `alpsbench`, the members that have `examples`."""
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
    episodes = {name: (one.benchmark_name, one.benchmark.episodes) for name, one in sources.items()}
    for name, parts in split(episodes, selection.seed).items():
        sources[name].parts = parts
    return list(sources.values())
