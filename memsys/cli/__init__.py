"""The command line. Anything slow to import is imported by the command that needs it."""

import atexit
import gc
import io
import sys
from datetime import datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from memsys.cli import judging, own, setup, store, training
from memsys.cli.options import (
    BatchSize,
    BenchmarkName,
    Budget,
    Cluster,
    Data,
    Device,
    Dtype,
    JudgeModel,
    Limit,
    Model,
    NewFolder,
    NoCache,
    OneStage,
    Seed,
    Split,
    Timeout,
    TurnCap,
    Workers,
    leave,
    resumable,
)
from memsys.context import Context
from memsys.errors import InputError, ServerDown
from memsys.evaluation.benchmark import Selection
from memsys.evaluation.plan import BACKENDS, Plan
from memsys.guard import TIMEOUT
from memsys.models import defaults
from memsys.reader import BUDGET
from memsys.reporting.summary import show_run
from memsys.reporting.tables import score_tables
from memsys.reporting.terminal import show

app = typer.Typer(
    help="A fully local testbed for LLM memory systems.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    epilog="Example: memsys demo",
)

app.add_typer(judging.commands)
app.add_typer(own.commands)
app.add_typer(setup.commands)
app.add_typer(store.commands)
app.add_typer(training.train, name="train")
app.command(epilog="Example: memsys label chats.jsonl --out labelled.jsonl")(training.label)
app.command(epilog="Example: memsys export runs/tuned --out models/merged")(training.export)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"memsys {version('memsys')}")
        raise typer.Exit


@app.callback()
def _shared_flags(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    pass


@app.command(epilog="Example: memsys demo --out runs/demo")
def demo(out: NewFolder = None, no_cache: NoCache = False) -> None:
    """Compare the three backends and the controls on a few synthetic users, with a very small model."""
    systems = [*BACKENDS, "structured:extractor=rules", "none", "full", "shuffled", "oracle"]
    plan = Plan("lifecycle", systems, Selection(limit=3), budget=80)
    _run(plan, Context(defaults.DEMO_MODEL, cache=not no_cache), out or _new_folder("demo"))
    show(
        [],
        ["This demo has few users and a tiny model. It shows how memsys works, not which backend is best."],
    )


@app.command(epilog="Example: memsys run alpsbench/retrieval --backend embedding --limit 40 --out runs/first")
def run(
    benchmark: Annotated[
        str,
        typer.Argument(
            metavar="BENCHMARK", help="See `memsys list`. Or your own .jsonl, or an experiment's .toml."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The run folder. The same command resumes it.")],
    backend: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SPEC", help=f"A backend or control; repeatable. Default: {', '.join(BACKENDS)}."
        ),
    ] = None,
    model: Model = None,
    judge: JudgeModel = None,
    data: Data = None,
    split: Split = None,
    limit: Limit = None,
    seed: Seed = None,
    stage: OneStage = None,
    budget: Budget = None,
    turn_cap: TurnCap = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    batch_size: BatchSize = None,
    no_cache: NoCache = False,
    timeout: Timeout = TIMEOUT,
    workers: Workers = None,
    cluster: Cluster = None,
) -> None:
    """Score backends on a benchmark, beside `none` and the benchmark's shortcuts."""
    new_context = partial(
        Context,
        device=device,
        dtype=dtype,
        batch_size=batch_size,
        timeout=timeout,
        workers=workers,
        cluster=cluster,
    )
    if not benchmark.lower().endswith(".toml"):
        selection = Selection(data, split, limit, seed or 0)
        plan = Plan(benchmark, backend or BACKENDS, selection, stage, budget or BUDGET, turn_cap)
        _run(plan, new_context(model, judge=judge, seed=selection.seed, cache=not no_cache), out)
        return
    from memsys.running.experiment import run_experiment
    from memsys.running.grid import read_grid

    flags = {"backends": backend or None, "models": model, "budgets": budget, "seeds": seed}
    flags |= {"judge": judge, "split": split, "limit": limit, "stage": stage, "turn_cap": turn_cap}
    grid = read_grid(Path(benchmark), {key: value for key, value in flags.items() if value is not None})
    with resumable(out):
        finished = run_experiment(grid, data, new_context, not no_cache, out)
    show_run(finished, out)


@app.command(epilog="Example: memsys diagnose lifecycle --backend structured --limit 12")
def diagnose(
    benchmark: BenchmarkName,
    backend: Annotated[list[str], typer.Option(metavar="SPEC", help="The backend to diagnose; repeatable.")],
    out: NewFolder = None,
    model: Model = None,
    judge: JudgeModel = None,
    data: Data = None,
    split: Split = None,
    limit: Limit = None,
    seed: Seed = None,
    stage: OneStage = None,
    budget: Budget = None,
    turn_cap: TurnCap = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    batch_size: BatchSize = None,
    no_cache: NoCache = False,
    timeout: Timeout = TIMEOUT,
    workers: Workers = None,
    cluster: Cluster = None,
) -> None:
    """Put gold in at each stage in turn, and show how much of the final score each one loses."""
    selection = Selection(data, split, limit, seed or 0)
    plan = Plan(benchmark, backend, selection, stage, budget or BUDGET, turn_cap, diagnose=True)
    context = Context(
        model,
        judge=judge,
        device=device,
        dtype=dtype,
        batch_size=batch_size,
        seed=selection.seed,
        cache=not no_cache,
        timeout=timeout,
        workers=workers,
        cluster=cluster,
    )
    _run(plan, context, out or _new_folder("diagnosis"))


@app.command(epilog="Example: memsys compare runs/before runs/after --out runs/comparison")
def compare(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Finished run folders.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write a report here.")] = None,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: each stage's headline metric.")
    ] = None,
) -> None:
    """Give the paired differences between systems, on the samples that the runs share."""
    from memsys.running import comparison

    show_run(comparison.compare(runs, metric, out), out)


@app.command(epilog="Example: memsys score alpsbench/extraction predictions.jsonl --json")
def score(
    benchmark: BenchmarkName,
    predictions: Annotated[Path, typer.Argument(metavar="PREDICTIONS", help="In the official format.")],
    data: Data = None,
    split: Split = None,
    judge: Annotated[
        str | None, typer.Option(metavar="ID", help="Add the metrics that need a judge.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON in the format of summary.json.")
    ] = False,
    no_cache: NoCache = False,
) -> None:
    """Score a file of predictions. Rows that it lacks count as unscored."""
    from memsys.analysis.statistics import summarize
    from memsys.judging.record import JudgeRecord
    from memsys.reporting.files import summary_json
    from memsys.running.submissions import score_submission

    context = Context(judge=judge, cache=not no_cache)
    results = summarize(score_submission(benchmark, predictions, Selection(data, split), context))
    record = JudgeRecord.of(judge, context.judge_model()) if judge else None
    judges = {result.benchmark: record for result in results}
    if as_json:
        print(summary_json(results, judges))
    else:
        show(score_tables(results, judges))


def _run(plan: Plan, context: Context, out: Path) -> None:
    from memsys.running import runner

    with resumable(out):
        finished = runner.run(plan, context, out)
    show_run(finished, out)


def _new_folder(kind: str) -> Path:
    return Path(f"runs/{kind}-{datetime.now():%Y%m%d-%H%M%S}")


def main() -> None:
    # Imports and data make millions of lasting objects. Searching them for garbage slows short commands.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Users' text need not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="memsys")
    except InputError as error:
        leave(1 if isinstance(error, ServerDown) else 2, str(error))
