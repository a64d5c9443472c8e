"""The command line. Anything slow to import is imported by the command that needs it."""

import inspect
import io
import sys
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated, get_args

import typer

from memsys import registry
from memsys.cli import own, store, training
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
from memsys.models.cache import Cache
from memsys.reader import BUDGET
from memsys.reporting.summary import show_run
from memsys.reporting.tables import score_tables
from memsys.reporting.terminal import printable, show

app = typer.Typer(
    help="A fully local testbed for LLM memory systems.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

app.add_typer(own.commands)
app.add_typer(store.commands)
app.add_typer(training.train, name="train")
app.command(epilog="Example: memsys label chats.jsonl --out labelled.jsonl")(training.label)
app.command(epilog="Example: memsys export runs/tuned --out models/merged")(training.export)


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
    from memsys.evaluation.experiment import run_experiment
    from memsys.evaluation.grid import read_grid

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


@app.command("judge", epilog="Example: memsys judge runs/first --judge HuggingFaceTB/SmolLM2-1.7B-Instruct")
def judge_again(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder. Its report is rewritten.")],
    judge: Annotated[str, typer.Option(metavar="ID", help="The judge's model.")],
    data: Data = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    batch_size: BatchSize = None,
    no_cache: NoCache = False,
) -> None:
    """Judge a run's outputs again, without generating them again."""
    from memsys.judging import again

    new_context = partial(
        Context, judge=judge, device=device, dtype=dtype, batch_size=batch_size, cache=not no_cache
    )
    with resumable(folder):
        judged = again.judge_again(folder, data, new_context)
    show_run(judged, folder)


@app.command("check-judge", epilog="Example: memsys check-judge --limit 40 --out runs/judge")
def check_judge(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the result is written.")],
    judge: Annotated[str | None, typer.Option(metavar="ID", help="Default: the default --model.")] = None,
    check: Annotated[
        list[str] | None,
        typer.Option(metavar="SPEC", help="See `memsys list`; repeatable. Default: llmbar, planted."),
    ] = None,
    data: Data = None,
    split: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Of llmbar: natural (default), adversarial, mtbench_human, all."),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="N items of each check.")] = None,
    seed: Seed = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    batch_size: BatchSize = None,
    no_cache: NoCache = False,
) -> None:
    """Measure how far a judge can be trusted. Later reports show the result beside its figures."""
    from memsys.judging import checks

    context = Context(judge=judge, device=device, dtype=dtype, batch_size=batch_size, cache=not no_cache)
    with resumable(out):
        checked = checks.check_judge(
            check or checks.CHECKS, Selection(data, split, limit, seed or 0), context, out
        )
    show_run(checked, out)


@app.command(epilog="Example: memsys compare runs/before runs/after --out runs/comparison")
def compare(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Finished run folders.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write a report here.")] = None,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: each stage's headline metric.")
    ] = None,
) -> None:
    """Give the paired differences between systems, on the samples that the runs share."""
    from memsys.evaluation import comparison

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
    from memsys.evaluation.submissions import score_submission
    from memsys.judging.record import JudgeRecord
    from memsys.reporting.files import summary_json

    context = Context(judge=judge, cache=not no_cache)
    results = summarize(score_submission(benchmark, predictions, Selection(data, split), context))
    record = JudgeRecord.of(judge, context.judge_model()) if judge else None
    judges = {result.benchmark: record for result in results}
    if as_json:
        print(summary_json(results, judges))
    else:
        show(score_tables(results, judges))


@app.command("list", epilog="Example: memsys list")
def list_names() -> None:
    """List the benchmarks, the backends and their parts, with their options."""
    for kind in get_args(registry.Kind):
        print(f"{kind}s")
        for name in registry.table(kind):
            try:
                factory = registry.find(kind, name).factory
            except InputError as error:
                print(printable(f"  {name:<22}{error}"))
                continue
            print(printable(f"  {name:<22}{(inspect.getdoc(factory) or ' ').splitlines()[0]}"))
            if options := registry.options(factory, 2 if kind in ("benchmark", "check") else 1).values():
                print(
                    printable(" " * 24 + ", ".join(f"{option.name}={option.default}" for option in options))
                )
        print()


@app.command(epilog="Example: memsys cache --clear")
def cache(clear: Annotated[bool, typer.Option("--clear", help="Delete all cached calls.")] = False) -> None:
    """Show where model calls are cached, and how much room they take."""
    calls = Cache.open()
    if clear:
        calls.clear()
    print(f"{calls.path}: {calls.size() / 10**6:.1f} MB of at most {calls.max_bytes // 10**6} MB")


def _run(plan: Plan, context: Context, out: Path) -> None:
    from memsys.evaluation import runner

    with resumable(out):
        finished = runner.run(plan, context, out)
    show_run(finished, out)


def _new_folder(kind: str) -> Path:
    return Path(f"runs/{kind}-{datetime.now():%Y%m%d-%H%M%S}")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Users' text need not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="memsys")
    except InputError as error:
        leave(1 if isinstance(error, ServerDown) else 2, str(error))
