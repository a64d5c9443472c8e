"""What differs between the kinds of model that can be trained."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

from memsys.analysis.findings import Findings
from memsys.environment import Environment
from memsys.errors import InputError
from memsys.evaluation.backend_system import build_system
from memsys.evaluation.benchmark import Episode
from memsys.evaluation.overlap import trained_on
from memsys.logs.samples import Stage
from memsys.models import defaults
from memsys.readers.budget import BUDGET
from memsys.runtime import registry
from memsys.training import examples, scoring
from memsys.training.card import Kind, Recipe
from memsys.training.loop import TrainLoop
from memsys.training.reader import scoring as reader_scoring
from memsys.training.reader.examples import questions
from memsys.training.settings import Job, Schedule
from memsys.training.verdict import Gain

NewEnvironment = Callable[..., Environment]


class Trainer(Protocol):
    """Constructed as `Class(context, base, sources, **options)`, which refuses what it cannot learn from."""

    recipe: Recipe
    notes: list[str]

    def train(self, loop: TrainLoop, schedule: Schedule) -> None: ...

    def lending(self, environment: Environment) -> AbstractContextManager[None]:
        """Inside the block, the environment may use the weights in training in place of a copy."""


@dataclass(frozen=True)
class Subject(ABC):
    """A part of a backend, which is scored through that backend."""

    job: Job

    trainer: ClassVar[str]
    learns_from: ClassVar[tuple[Stage, ...]]
    stages: ClassVar[tuple[Stage, ...]]
    """Those at which it is scored."""
    default_unseen: ClassVar[Mapping[str, int]]
    """Benchmarks with their limits. The first that is not trained on is taken."""
    flag: ClassVar[str] = "--backend"

    @abstractmethod
    def examples(self, episodes: Iterable[Episode]) -> Iterator[object]: ...

    def default_base(self, environment: Environment) -> str:
        return environment.model.name

    @abstractmethod
    def spec(self, folder: str) -> str: ...

    @abstractmethod
    def untuned(self, base: str) -> str:
        """The default baseline."""

    def already_seen(self, environment: Environment) -> set[str]:
        """The marks of the users that other parts of the scored backend were trained on."""
        return set()

    def check(self, baselines: Sequence[str], environment: Environment) -> None:
        for baseline in baselines:
            build_system(environment, baseline)

    def validate(
        self, trainer: Trainer, spec: str, scored: Sequence[scoring.Scored], new_environment: NewEnvironment
    ) -> dict[str, float]:
        """In a new environment each time, because one holds on to the weights that it has loaded."""
        with trainer.lending(environment := new_environment()):
            return scoring.validation_scores(spec, scored, environment)

    def measure(
        self,
        spec: str,
        baselines: Sequence[str],
        scored: Sequence[scoring.Scored],
        new_environment: NewEnvironment,
        folder: Path,
    ) -> tuple[list[Findings], list[Gain]]:
        runs = scoring.held_out_runs([spec, *baselines], scored, new_environment(), folder)
        return [findings for _, findings in runs], list(scoring.gains(spec, baselines, runs))


class _Extractor(Subject):
    trainer = "memsys.extractors.trained.trainer:ExtractorTrainer"
    learns_from = stages = ("extraction", "update")
    default_unseen: ClassVar = {"pitfalls": 50}

    def examples(self, episodes: Iterable[Episode]) -> Iterator[object]:
        return examples.extraction_examples(episodes)

    def spec(self, folder: str) -> str:
        return f"structured:extractor={folder}"

    def untuned(self, base: str) -> str:
        return "structured"


class _Updater(Subject):
    trainer = "memsys.extractors.updaters.trainer:UpdaterTrainer"
    learns_from = stages = ("update",)
    default_unseen: ClassVar = {"pitfalls": 170}

    def examples(self, episodes: Iterable[Episode]) -> Iterator[object]:
        return (one for one in examples.extraction_examples(episodes) if one.held and one.changes)

    def default_base(self, environment: Environment) -> str:
        return defaults.MULTILINGUAL_EMBEDDER

    def spec(self, folder: str) -> str:
        return f"{self.untuned('')},updater={folder}"

    def untuned(self, base: str) -> str:
        name, options = registry.parse(self.job.extractor)
        dotted = {f"extractor.{key}": value for key, value in options.items()}
        return registry.with_options("structured", {"extractor": name, **dotted})

    def already_seen(self, environment: Environment) -> set[str]:
        environment.build("extractor", self.job.extractor)
        return set().union(*trained_on(environment.runtime.models).values())


class _Retriever(Subject):
    trainer = "memsys.retrievers.trainer:RetrieverTrainer"
    learns_from = ("retrieval", "generation")
    stages = ("retrieval",)
    default_unseen: ClassVar = {"lifecycle": 20, "pitfalls": 170}

    def examples(self, episodes: Iterable[Episode]) -> Iterator[object]:
        return examples.searches(episodes)

    def default_base(self, environment: Environment) -> str:
        return defaults.EMBEDDER

    def spec(self, folder: str) -> str:
        return f"embedding:retriever={folder}"

    def untuned(self, base: str) -> str:
        return "embedding" if base == defaults.EMBEDDER else f"embedding:retriever.embedder={base}"


class _Reader(Subject):
    """It is scored with the gold memories, against other readers and against a control's memories."""

    trainer = "memsys.training.reader.trainer:ReaderTrainer"
    learns_from = stages = ("generation",)
    default_unseen: ClassVar = {"lifecycle": 10}
    flag = "--reader"

    @property
    def _budget(self) -> int:
        return int(self.job.options.get("budget", BUDGET))

    def examples(self, episodes: Iterable[Episode]) -> Iterator[object]:
        return questions(episodes)

    def default_base(self, environment: Environment) -> str:
        return environment.model.name if environment.runtime.on_gpu else defaults.CPU_SHORT_READER

    def spec(self, folder: str) -> str:
        return folder

    def untuned(self, base: str) -> str:
        return base

    def check(self, baselines: Sequence[str], environment: Environment) -> None:
        for baseline in baselines:
            environment.build_role("reader", baseline)
        if build_system(environment, self.job.control).role != "control":
            raise InputError(
                f"--control {self.job.control} is not a control. Name `none`, or `shuffled` with any options."
            )

    def validate(
        self, trainer: Trainer, spec: str, scored: Sequence[scoring.Scored], new_environment: NewEnvironment
    ) -> dict[str, float]:
        with trainer.lending(environment := new_environment(reader=spec)):
            return reader_scoring.validation_scores(scored, environment, self._budget)

    def measure(
        self,
        spec: str,
        baselines: Sequence[str],
        scored: Sequence[scoring.Scored],
        new_environment: NewEnvironment,
        folder: Path,
    ) -> tuple[list[Findings], list[Gain]]:
        sources = [source for source, stage in scored if scoring.is_held_out(source, stage)]
        comparison = reader_scoring.Comparison(spec, baselines, self.job.control, self._budget)
        return comparison.measure(sources, new_environment, folder)


SUBJECTS: dict[Kind, type[Subject]] = {
    "extractor": _Extractor,
    "updater": _Updater,
    "retriever": _Retriever,
    "reader": _Reader,
}
