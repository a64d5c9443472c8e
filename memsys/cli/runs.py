"""The commands that score memory systems."""

from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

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
    resumable,
)
from memsys.context import Context
from memsys.evaluation.plan import BACKENDS, Plan
from memsys.io.selection import Selection
from memsys.judges.records import record_of
from memsys.models import defaults
from memsys.readers.llm import BUDGET
from memsys.reporting.summary import show_run
from memsys.reporting.tables import score_tables
from memsys.reporting.terminal import show
from memsys.runtime.timeouts import TIMEOUT

commands = typer.Typer()


@commands.command(epilog="Example: memsys demo --out runs/demo")
def demo(out: NewFolder = None, no_cache: NoCache = False) -> None:
    """Compare the three backends and the controls on a few synthetic users, with a very small model."""
    systems = [*BACKENDS, "structured:extractor=rules", "none", "full", "shuffled", "oracle"]
    plan = Plan("lifecycle", systems, Selection(limit=3), budget=80)
    _run(plan, Context(defaults.DEMO_MODEL, cache=not no_cache), out or _new_folder("demo"))
    show(
        [],
        ["This demo has few users and a tiny model. It shows how memsys works, not which backend is best."],
    )


@commands.command(
    epilog="Example: memsys run alpsbench/retrieval --backend embedding --limit 40 --out runs/first"
)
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


@commands.command(epilog="Example: memsys diagnose lifecycle --backend structured --limit 12")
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


@commands.command(epilog="Example: memsys compare runs/before runs/after --out runs/comparison")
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


@commands.command(epilog="Example: memsys score alpsbench/extraction predictions.jsonl --json")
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
    from memsys.reporting.writing import summary_json

    context = Context(judge=judge, cache=not no_cache)
    results = summarize(score_submission(benchmark, predictions, Selection(data, split), context))
    record = record_of(judge, context.judge_model()) if judge else None
    judges = {result.benchmark: record for result in results}
    if as_json:
        print(summary_json(results, judges))
    else:
        show(score_tables(results, judges))


def _run(plan: Plan, context: Context, out: Path) -> None:
    from memsys.evaluation import runner

    with resumable(out):
        finished = runner.run(plan, context, out)
    show_run(finished, out)


def _new_folder(kind: str) -> Path:
    return Path(f"runs/{kind}-{datetime.now():%Y%m%d-%H%M%S}")
