"""`memsys train`: check everything, train or go on training, and measure the result."""

import pkgutil
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from memsys.analysis.findings import Findings
from memsys.environment import Environment
from memsys.errors import InputError
from memsys.evaluation.benchmark import Episode
from memsys.evaluation.overlap import TRAINED_ON, marks
from memsys.evaluation.systems import build_system
from memsys.io.files import write_atomically
from memsys.io.selection import Selection
from memsys.logs.folder import RunFolder
from memsys.logs.manifest import setting_differences
from memsys.logs.provenance import versions
from memsys.logs.samples import Stage
from memsys.models import defaults
from memsys.models.hardware import hardware
from memsys.readers.budget import BUDGET
from memsys.training import examples, scoring
from memsys.training.card import Card, Kind, Pinned, Recipe
from memsys.training.loop import Schedule, TrainLoop, start_processes
from memsys.training.reader import scoring as reader_scoring
from memsys.training.reader.examples import questions
from memsys.training.sources import Source, read_sources, read_unseen
from memsys.training.verdict import Gain


class Trainer(Protocol):
    """Constructed as `Class(context, base, examples, **options)`, which refuses what it cannot learn from."""

    recipe: Recipe
    notes: list[str]
    untuned: str
    """The SPEC of the backend, or of the reader, as it is before training."""

    def train(self, loop: TrainLoop, schedule: Schedule) -> None: ...

    def lending(self, environment: Environment) -> AbstractContextManager[None]:
        """Inside the block, the environment may use the weights in training in place of a copy."""


class _Subject(NamedTuple):
    trainer: str
    examples: Callable[[Iterable[Episode]], Iterator[Any]]
    learns_from: tuple[Stage, ...]
    stages: tuple[Stage, ...]
    spec: str


_SUBJECTS: dict[Kind, _Subject] = {
    "extractor": _Subject(
        "memsys.extractors.trained.trainer:ExtractorTrainer",
        examples.extraction_examples,
        ("extraction", "update"),
        ("extraction", "update"),
        "structured:extractor={}",
    ),
    "retriever": _Subject(
        "memsys.retrievers.trainer:RetrieverTrainer",
        examples.searches,
        ("retrieval", "generation"),
        ("retrieval",),
        "embedding:retriever={}",
    ),
    "reader": _Subject(
        "memsys.training.reader.trainer:ReaderTrainer", questions, ("generation",), ("generation",), "{}"
    ),
}


@dataclass(frozen=True)
class Job:
    kind: Kind
    sources: Sequence[str]
    selection: Selection
    schedule: Schedule
    model: str | None = None
    baselines: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    unseen: Sequence[str] = ()
    """Sources that are only scored."""
    control: str = "shuffled"
    """For a reader: the backend with whose memories it must do worse than with the gold ones."""

    @property
    def budget(self) -> int:
        return int(self.options.get("budget", BUDGET))


@dataclass(frozen=True)
class Outcome:
    card: Card
    usage: str
    """The flag that puts it to use."""
    runs: list[Findings]
    gains: list[Gain]


def train(job: Job, new_environment: Callable[..., Environment], out: Path) -> Outcome | None:
    """Of several processes, only the first gets an outcome."""
    if {",", ":"} & set(str(out)):
        raise InputError(f"A SPEC could not name {out}: choose an --out without a comma or a colon.")
    subject, environment = _SUBJECTS[job.kind], new_environment()
    if environment.runtime.given_dtype == "auto" and environment.runtime.device.startswith("cpu"):
        new_environment = partial(new_environment, dtype="float32")  # So that any processor can resume it.
        environment = new_environment()
    if environment.runtime.dtype == "int8":
        raise InputError("--dtype int8 cannot be trained in. Train in float32, and then run in int8.")
    reading = job.selection, environment, subject.examples, subject.learns_from
    unseen = read_unseen(job.unseen, *reading)
    sources = read_sources(job.sources, *reading, unseen)
    if not (scored := list(scoring.scored_stages(sources, subject.stages))):
        raise InputError(f"No source scores {' or '.join(subject.stages)}, so the gain cannot be measured.")
    base, material = job.model or _default_base(job.kind, environment), _material(job.kind, sources)
    trainer: Trainer = pkgutil.resolve_name(subject.trainer)(environment, base, material, **job.options)
    baselines = list(job.baselines) or [trainer.untuned]
    _check_baselines(job, baselines, environment)
    card = _card(job, Pinned.of(base, environment.runtime), sources, environment)
    card.notes = trainer.notes
    processes = start_processes(environment.runtime)
    with RunFolder(out).locked() if processes.is_main_process else nullcontext():
        if processes.is_main_process:
            _claim(out, card, trainer.recipe, sources)
            environment.runtime.announce([base, *environment.runtime.models])
        processes.wait_for_everyone()
        card = Card.read(out / "card.json")
        if not card.finished:
            spec = subject.spec.format(out / "model")
            validate = partial(_validate, job, trainer, spec, scored, new_environment)
            loop = TrainLoop(out, processes, job.selection.seed, validate)
            trainer.train(loop, job.schedule)
            card.epochs, card.finished = loop.epochs, True
        processes.end_training()
        if not processes.is_main_process:
            return None
        card.write(out / "card.json")
        shutil.rmtree(out / "checkpoints", ignore_errors=True)
        del trainer, environment, reading
        spec = subject.spec.format(out if out.parent != Path() else f"./{out}")  # It may be called `rules`.
        scored += scoring.scored_stages(unseen, subject.stages)
        runs, gains = _measure(job, spec, baselines, scored, new_environment, out / "evaluation")
        card.scores = [gain.row() for gain in gains]
        card.write(out / "card.json")
    return Outcome(card, f"{'--reader' if job.kind == 'reader' else '--backend'} {spec}", runs, gains)


def _default_base(kind: Kind, environment: Environment) -> str:
    if kind == "reader" and not environment.runtime.on_gpu:
        return defaults.CPU_SHORT_READER
    return defaults.EMBEDDER if kind == "retriever" else environment.model.name


def _material(kind: Kind, sources: Sequence[Source]) -> Sequence[Any]:
    if kind == "reader":  # Its prompts and distractors depend on the source.
        return sources
    found = [one for source in sources for one in _SUBJECTS[kind].examples(source.episodes("training"))]
    if kind == "retriever":
        aside = (episode for source in sources for episode in source.episodes("validation", "held out"))
        return examples.without_set_aside(found, examples.searches(aside))
    return found


def _check_baselines(job: Job, baselines: Sequence[str], environment: Environment) -> None:
    if job.kind != "reader":
        for baseline in baselines:
            build_system(environment, baseline)
        return
    for baseline in baselines:
        environment.build_role("reader", baseline)
    if build_system(environment, job.control).role != "control":
        raise InputError(
            f"--control {job.control} is no control. Name `shuffled`, with any options, or `none`."
        )


def _measure(
    job: Job,
    spec: str,
    baselines: Sequence[str],
    scored: Sequence[scoring.Scored],
    new_environment: Callable[..., Environment],
    folder: Path,
) -> tuple[list[Findings], list[Gain]]:
    if job.kind == "reader":
        sources = [source for source, stage in scored if scoring.is_held_out(source, stage)]
        comparison = reader_scoring.Comparison(spec, baselines, job.control, job.budget)
        return comparison.measure(sources, new_environment, folder)
    runs = scoring.held_out_runs([spec, *baselines], scored, new_environment(), folder)
    return [findings for _, findings in runs], list(scoring.gains(spec, baselines, runs))


def _validate(
    job: Job,
    trainer: Trainer,
    spec: str,
    scored: Sequence[scoring.Scored],
    new_environment: Callable[..., Environment],
) -> float:
    """In a new environment each time, because one holds on to the weights that it has loaded."""
    if job.kind == "reader":
        with trainer.lending(environment := new_environment(reader=spec)):
            return reader_scoring.validation_score(scored, environment, job.budget)
    with trainer.lending(environment := new_environment()):
        return scoring.validation_score(spec, scored, environment)


def _card(job: Job, base: Pinned, sources: Sequence[Source], environment: Environment) -> Card:
    settings = {"sources": sorted(source.name for source in sources), **asdict(job.selection)}
    del settings["data"]
    if job.unseen:  # They decide who is left out.
        settings["unseen"] = sorted(job.unseen)
    return Card(
        kind=job.kind,
        base=base,
        settings=settings | asdict(job.schedule) | {"dtype": environment.runtime.dtype, **job.options},
        data={
            f"{one.name}: {name}": digest for one in sources for name, digest in one.benchmark.data.items()
        },
        licences={source.name: source.benchmark.licence or "not stated" for source in sources},
        users={source.name: dict(sorted(Counter(source.parts.values()).items())) for source in sources},
        versions=versions(),
        hardware=hardware(environment.runtime.device),
    )


def _claim(out: Path, card: Card, recipe: Recipe, sources: Sequence[Source]) -> None:
    """Start the folder, or make sure that it holds this very training."""
    if (out / "card.json").exists():
        earlier = Card.read(out / "card.json")
        before, now = (
            {"kind": c.kind, "model": c.base.revision} | c.settings | c.data for c in (earlier, card)
        )
        for settings in (before, now):
            for name in ("gradient_checkpointing", "micro_batch_size"):  # They only trade time for memory.
                settings.pop(name, None)
        if differences := "; ".join(setting_differences("the", before, now)):
            raise InputError(f"{out} holds a different training: {differences}. Choose another --out.")
        if earlier.finished:
            return
    elif any(not file.name.startswith(".") for file in out.iterdir()):
        raise InputError(f"{out} holds files but no training. Choose a new or empty folder for --out.")
    else:
        card.write(out / "card.json")
    (out / "checkpoints").mkdir(exist_ok=True)
    recipe.write(out / "model" / "memsys.json")
    seen = {
        mark
        for source in sources
        for episode in source.episodes("training", "validation")
        for mark in marks(source.benchmark_name, episode)
    }
    write_atomically(out / "model" / TRAINED_ON, "".join(f"{mark}\n" for mark in sorted(seen)))
