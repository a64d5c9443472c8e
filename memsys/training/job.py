"""`memsys train`: check everything, train or go on training, and measure the result."""

import pkgutil
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from memsys.analysis.findings import Findings
from memsys.environment import Environment
from memsys.errors import InputError
from memsys.evaluation.overlap import TRAINED_ON, marks
from memsys.io.files import write_atomically
from memsys.io.selection import Selection
from memsys.logs.folder import RunFolder
from memsys.logs.manifest import setting_differences
from memsys.logs.provenance import versions
from memsys.models.hardware import hardware
from memsys.training import scoring
from memsys.training.card import Card, Pinned, Recipe
from memsys.training.loop import TrainLoop, start_processes
from memsys.training.settings import Job
from memsys.training.sources import Source, read_sources, read_unseen
from memsys.training.subjects import SUBJECTS, Subject, Trainer
from memsys.training.verdict import Gain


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
        raise InputError(
            f"Choose an --out without a comma or a colon: a SPEC, which uses both as separators, "
            f"could not name {out}."
        )
    subject, environment = SUBJECTS[job.kind](job), new_environment()
    if environment.runtime.dtype == "int8":
        raise InputError("Training does not support --dtype int8. Train in float32, and then run in int8.")
    sources, unseen = _sources(subject, environment)
    if not (scored := list(scoring.scored_stages(sources, subject.stages))):
        raise InputError(f"No source scores {' or '.join(subject.stages)}, so the gain cannot be measured.")
    base = job.model or subject.default_base(environment)
    baselines = list(job.baselines) or [subject.untuned(base)]
    subject.check(baselines, environment)
    trainer: Trainer = pkgutil.resolve_name(subject.trainer)(environment, base, sources, **job.options)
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
            spec = subject.spec(str(out / "model"))
            validate = partial(subject.validate, trainer, spec, scored, new_environment)
            loop = TrainLoop(out, processes, job.selection.seed, validate)
            trainer.train(loop, job.schedule)
            card.epochs, card.finished = loop.epochs, True
        processes.end_training()
        if not processes.is_main_process:
            return None
        card.write(out / "card.json")
        shutil.rmtree(out / "checkpoints", ignore_errors=True)
        del trainer, environment
        spec = subject.spec(str(out) if out.parent != Path() else f"./{out}")  # It may be called `rules`.
        scored += scoring.scored_stages(unseen, subject.stages)
        runs, gains = subject.measure(spec, baselines, scored, new_environment, out / "evaluation")
        card.scores = [gain.row() for gain in gains]
        card.write(out / "card.json")
    return Outcome(card, f"{subject.flag} {spec}", runs, gains)


def _sources(subject: Subject, environment: Environment) -> tuple[list[Source], list[Source]]:
    """Those to train on, and those that are only scored."""
    job = subject.job
    unseen = read_unseen(job.unseen or (), job.selection, environment, subject.stages)
    sources = read_sources(
        job.sources, job.selection, environment, subject.examples, subject.learns_from, unseen
    )
    seen = subject.already_seen(environment)
    sources = [source.not_holding_out(seen) for source in sources]
    trained_on = {source.benchmark_name for source in sources}
    if job.unseen is None and (
        name := next((n for n in subject.default_unseen if n not in trained_on), None)
    ):
        selection = Selection(limit=subject.default_unseen[name], seed=job.selection.seed)
        unseen = read_unseen([name], selection, environment, subject.stages)
    sources, unseen = (
        [replace(one, score_limit=job.score_limit) for one in some] for some in (sources, unseen)
    )
    return sources, unseen


def _card(job: Job, base: Pinned, sources: Sequence[Source], environment: Environment) -> Card:
    settings = {"sources": sorted(source.name for source in sources), **asdict(job.selection)}
    del settings["data"]
    if weights := {source.name: source.weight for source in sources if source.weight != 1}:
        settings["weights"] = weights
    if job.unseen:  # Their users are left out of training.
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
    recipe_file = out / "model" / "memsys.json"
    if (out / "card.json").exists():
        earlier = Card.read(out / "card.json")
        before, now = (
            {"kind": c.kind, "model": c.base.revision} | c.settings | c.data for c in (earlier, card)
        )
        # The first two only trade time for memory. With the third, another processor can resume it.
        ignored = ["gradient_checkpointing", "micro_batch_size"]
        if {before.get("dtype"), now["dtype"]} <= {"float32", "bfloat16"}:
            ignored.append("dtype")
        is_of_format_1 = recipe_file.exists() and Recipe.read(recipe_file).format < recipe.format
        if is_of_format_1:
            ignored.append("picker")
        for name in ignored:
            before.pop(name, None)
            now.pop(name, None)
        if differences := "; ".join(setting_differences("the", before, now)):
            raise InputError(f"{out} holds a different training: {differences}. Choose another --out.")
        if card.kind == "updater" and earlier.users != card.users:
            raise InputError(
                f"The training in {out} had another --extractor, and so held out other users. "
                "Use the same --extractor, or another --out."
            )
        if earlier.finished:
            return
        if is_of_format_1:
            print(f"{out} was begun by an older memsys, so its training starts again.", file=sys.stderr)
            shutil.rmtree(out / "checkpoints", ignore_errors=True)
            card.write(out / "card.json")
    elif any(not file.name.startswith(".") for file in out.iterdir()):
        raise InputError(f"{out} holds files but no training. Choose a new or empty folder for --out.")
    else:
        card.write(out / "card.json")
    (out / "checkpoints").mkdir(exist_ok=True)
    recipe.write(recipe_file)
    seen = {
        mark
        for source in sources
        for episode in source.episodes("training", "validation")
        for mark in marks(source.benchmark_name, episode)
    }
    write_atomically(out / "model" / TRAINED_ON, "".join(f"{mark}\n" for mark in sorted(seen)))
