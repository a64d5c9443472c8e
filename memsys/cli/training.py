"""The commands that train a model, label data for it, and export it."""

import pkgutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from memsys.cli.options import (
    Assistant,
    BatchSize,
    Budget,
    Data,
    Device,
    Dtype,
    Limit,
    Map,
    Model,
    NoCache,
    Seed,
    SomeChats,
    Split,
    Timezone,
    resumable,
)
from memsys.environment import Environment
from memsys.io.chats.settings import ReadSettings
from memsys.io.selection import Selection
from memsys.models import defaults
from memsys.readers.budget import BUDGET
from memsys.reporting.terminal import show
from memsys.runtime.trust import record_named
from memsys.training.settings import Job, Schedule

train = typer.Typer(
    help="Fine-tune an extractor, an updater, a retriever or a reader, and measure the gain.",
    no_args_is_help=True,
    rich_markup_mode=None,
    epilog="Example: memsys train extractor lifecycle --out runs/tuned",
)

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE...",
        help="Benchmarks, and labelled .jsonl files of your own. SOURCE@0.5 takes half of one's examples.",
    ),
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The trained folder. The same command resumes it.")]
Baselines = Annotated[
    list[str] | None,
    typer.Option(
        "--baseline", metavar="SPEC", help="What to compare with; repeatable. Default: the untuned model."
    ),
]
Epochs = Annotated[
    int,
    typer.Option(
        min=1,
        max=1000,
        metavar="N",
        help="Passes over the data. The one with the best validation score is kept.",
    ),
]
LearningRate = Annotated[
    float, typer.Option(min=1e-9, max=1, metavar="X", help="The peak learning rate, reached after a warm-up.")
]
StepSize = Annotated[int, typer.Option("--batch-size", min=1, metavar="N", help="Examples in one step.")]
Base = Annotated[str | None, typer.Option(metavar="ID", help="The base model: hub id[@revision] or folder.")]
Rank = Annotated[int, typer.Option(min=1, max=1024, metavar="N", help="The rank of the LoRA adapter.")]
Checkpointing = Annotated[bool | None, typer.Option(help="Less memory, more time. Default: on a GPU only.")]
MicroBatchSize = Annotated[
    int | None,
    typer.Option(
        min=1, metavar="N", help="Examples in memory at once (gradient accumulation). Default: a whole batch."
    ),
]
Unseen = Annotated[
    list[str] | None,
    typer.Option(
        metavar="SOURCE",
        help="A source to score on but not train on; repeatable, or `none`. Default: a synthetic benchmark.",
    ),
]
ScoreLimit = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Score at most N episodes of each source.")
]


@train.command(
    epilog="Example: memsys train extractor alpsbench/extraction alpsbench/update --out runs/tuned"
)
def extractor(
    sources: Sources,
    out: Out,
    model: Base = None,
    picker: Annotated[
        bool,
        typer.Option(
            help="For a small model: also train a picker, which selects the passages that it reads."
        ),
    ] = False,
    data: Data = None,
    split: Split = None,
    limit: Limit = None,
    seed: Seed = None,
    unseen: Unseen = None,
    score_limit: ScoreLimit = None,
    baselines: Baselines = None,
    epochs: Epochs = 2,
    learning_rate: LearningRate = 6e-4,
    batch_size: StepSize = 8,
    micro_batch_size: MicroBatchSize = None,
    rank: Rank = 16,
    top_layers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Adapt only the last N layers, which is faster.")
    ] = None,
    gradient_checkpointing: Checkpointing = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    no_cache: NoCache = False,
) -> None:
    """Train a LoRA adapter to list the memories of a session."""
    selection = Selection(data, split, limit, seed or 0)
    schedule = Schedule(epochs, learning_rate, batch_size, micro_batch_size)
    options = {"rank": rank, "gradient_checkpointing": gradient_checkpointing, "picker": picker}
    if top_layers:
        options["top_layers"] = top_layers
    job = Job("extractor", sources, selection, schedule, model, baselines or (), options)
    _train(job, unseen, score_limit, out, device, dtype, no_cache)


@train.command(epilog="Example: memsys train updater generated memora --out runs/tuned-updater")
def updater(
    sources: Sources,
    out: Out,
    model: Annotated[str, typer.Option(metavar="ID", help="The encoder.")] = defaults.MULTILINGUAL_EMBEDDER,
    extractor: Annotated[
        str, typer.Option(metavar="SPEC", help="The extractor with whose memories it is scored.")
    ] = "rules",
    data: Data = None,
    split: Split = None,
    limit: Limit = None,
    seed: Seed = None,
    unseen: Unseen = None,
    score_limit: ScoreLimit = None,
    baselines: Baselines = None,
    epochs: Epochs = 2,
    learning_rate: LearningRate = 1e-4,
    batch_size: StepSize = 16,
    micro_batch_size: MicroBatchSize = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    no_cache: NoCache = False,
) -> None:
    """Train a cross-encoder to tell what a new memory does to an old one."""
    selection = Selection(data, split, limit, seed or 0)
    schedule = Schedule(epochs, learning_rate, batch_size, micro_batch_size)
    job = Job("updater", sources, selection, schedule, model, baselines or (), extractor=extractor)
    _train(job, unseen, score_limit, out, device, dtype, no_cache)


@train.command(epilog="Example: memsys train retriever alpsbench/retrieval --out runs/tuned-retriever")
def retriever(
    sources: Sources,
    out: Out,
    model: Annotated[str, typer.Option(metavar="ID", help="The embedder.")] = defaults.EMBEDDER,
    reranker: Annotated[
        str | None,
        typer.Option(metavar="ID", help=f"Also tune this cross-encoder, such as {defaults.RERANKER}."),
    ] = None,
    data: Data = None,
    split: Split = None,
    limit: Limit = None,
    seed: Seed = None,
    unseen: Unseen = None,
    score_limit: ScoreLimit = None,
    baselines: Baselines = None,
    epochs: Epochs = 2,
    learning_rate: LearningRate = 3e-5,
    batch_size: StepSize = 16,
    device: Device = "auto",
    dtype: Dtype = "auto",
    no_cache: NoCache = False,
) -> None:
    """Tune an embedder, and on request a reranker, with hard negatives."""
    selection = Selection(data, split, limit, seed or 0)
    schedule = Schedule(epochs, learning_rate, batch_size)
    job = Job("retriever", sources, selection, schedule, model, baselines or (), {"reranker": reranker})
    _train(job, unseen, score_limit, out, device, dtype, no_cache)


@train.command(
    epilog="Example: memsys train reader prefeval --unseen prefeval:topics=held_out --out runs/tuned-reader"
)
def reader(
    sources: Sources,
    out: Out,
    model: Base = None,
    data: Data = None,
    split: Split = None,
    limit: Limit = None,
    seed: Seed = None,
    budget: Budget = None,
    unseen: Unseen = None,
    score_limit: ScoreLimit = None,
    baselines: Baselines = None,
    control: Annotated[
        str,
        typer.Option(
            metavar="SPEC",
            help="The reader must do worse with this control's memories than with the gold ones.",
        ),
    ] = "shuffled",
    epochs: Epochs = 1,
    learning_rate: LearningRate = 1e-3,
    batch_size: StepSize = 4,
    micro_batch_size: MicroBatchSize = None,
    rank: Rank = 16,
    gradient_checkpointing: Checkpointing = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    no_cache: NoCache = False,
) -> None:
    """Train a LoRA adapter to answer or choose from recalled memories."""
    selection = Selection(data, split, limit, seed or 0)
    schedule = Schedule(epochs, learning_rate, batch_size, micro_batch_size)
    options = {"budget": budget or BUDGET, "rank": rank, "gradient_checkpointing": gradient_checkpointing}
    job = Job("reader", sources, selection, schedule, model, baselines or (), options, control=control)
    _train(job, unseen, score_limit, out, device, dtype, no_cache)


def _train(
    job: Job,
    unseen: list[str] | None,
    score_limit: int | None,
    out: Path,
    device: str,
    dtype: str,
    no_cache: bool,
) -> None:
    from memsys.training.job import train
    from memsys.training.loop import process_device
    from memsys.training.report import show_training

    named = [name for name in unseen if name.lower() != "none"] if unseen else None
    job = replace(job, unseen=named, score_limit=score_limit)
    new_environment = partial(
        Environment,
        job.model if job.kind == "extractor" else None,  # Its baseline is this model, untuned.
        device=process_device(device),
        dtype=dtype,
        seed=job.selection.seed,
        cache=not no_cache,
    )
    record_named(job.model, job.control, job.extractor, *job.baselines)
    with resumable(out):
        outcome = train(job, new_environment, out)
    if outcome:
        show_training(outcome, out)


def label(
    chats: Annotated[Path, typer.Argument(metavar="FILE", help="An export, or a .jsonl file of your own.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new file, to correct and then train on.")],
    model: Model = None,
    limit: SomeChats = None,
    fields: Map = None,
    timezone: Timezone = None,
    seed: Seed = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    batch_size: BatchSize = None,
    no_cache: NoCache = False,
    assistant: Assistant = False,
) -> None:
    """Have a larger model label your chats for `memsys train extractor`."""
    from memsys.labelling.teacher import label_chats

    record_named(model)
    environment = Environment(
        model, device=device, dtype=dtype, batch_size=batch_size, seed=seed or 0, cache=not no_cache
    )
    with resumable(out):
        show([], label_chats(chats, environment, out, limit, assistant, ReadSettings.of(fields, timezone)))


def export(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="From `memsys train extractor`.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")],
) -> None:
    """Merge a trained extractor into its base model, for an inference server."""
    with resumable(out):
        pkgutil.resolve_name("memsys.extractors.trained.export:export_merged")(folder, out)
    show([], [f"Wrote {out}. Use it with: --backend structured:extractor={out}"])
