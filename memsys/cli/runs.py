"""The commands that score memory systems."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from memsys import api
from memsys.analysis.statistics import summarize
from memsys.cli.options import (
    BatchSize,
    BenchmarkName,
    Budget,
    Cluster,
    Data,
    Device,
    Dtype,
    JudgeSpec,
    Limit,
    Model,
    NewFolder,
    NoCache,
    OneStage,
    ReaderSpec,
    RetryFailed,
    Seed,
    Split,
    Timeout,
    TurnCap,
    Verbose,
    Workers,
    leave,
    resumable,
)
from memsys.environment import Environment
from memsys.evaluation.plan import BACKENDS
from memsys.evaluation.submissions import score_submission
from memsys.io.selection import Selection
from memsys.judges.active import open_judge
from memsys.logs.samples import Sample, by_system
from memsys.models import defaults
from memsys.reporting.comparison import comparison_json, show_gate
from memsys.reporting.summary import show_report_path, show_run
from memsys.reporting.tables import score_tables
from memsys.reporting.terminal import show
from memsys.reporting.writing import summary_json
from memsys.runtime.timeouts import TIMEOUT
from memsys.runtime.trust import record_named

commands = typer.Typer()


@commands.command(epilog="Example: memsys demo --out runs/demo")
def demo(out: NewFolder = None, no_cache: NoCache = False, verbose: Verbose = False) -> None:
    """Compare memory systems on twelve synthetic users, with a very small model."""
    systems = [*BACKENDS, "structured:extractor=rules", "none", "shuffled", "oracle"]
    out = out or api.new_folder("demo")
    print("Testing memory systems on twelve synthetic users. This takes some minutes.", file=sys.stderr)
    with resumable(out):
        finished = api.evaluate(
            "lifecycle", systems, out=out, limit=12, budget=80, model=defaults.DEMO_MODEL, cache=not no_cache
        )
    show_run(finished.findings, out, verbose)
    show(
        [],
        ["These verdicts are for synthetic users and a tiny model. A capable model may reverse them."],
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
    reader: ReaderSpec = None,
    judge: JudgeSpec = None,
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
    retry_failed: RetryFailed = False,
    verbose: Verbose = False,
) -> None:
    """Score backends on a benchmark, beside no memory at all and simple rules that need none."""
    with resumable(out):
        finished = api.evaluate(
            benchmark,
            backend or None,
            out=out,
            stage=stage,
            limit=limit,
            split=split,
            data=data,
            seed=seed,
            budget=budget,
            model=model,
            reader=reader,
            judge=judge,
            turn_cap=turn_cap,
            device=device,
            dtype=dtype,
            batch_size=batch_size,
            cache=not no_cache,
            timeout=timeout,
            workers=workers,
            cluster=cluster,
            retry_failed=retry_failed,
        )
    show_run(finished.findings, out, verbose)
    _leave_if_a_system_never_worked(finished.samples)


@commands.command(epilog="Example: memsys diagnose lifecycle --backend structured --limit 12")
def diagnose(
    benchmark: BenchmarkName,
    backend: Annotated[list[str], typer.Option(metavar="SPEC", help="The backend to diagnose; repeatable.")],
    out: NewFolder = None,
    model: Model = None,
    reader: ReaderSpec = None,
    judge: JudgeSpec = None,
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
    retry_failed: RetryFailed = False,
    verbose: Verbose = False,
) -> None:
    """Find the stage at which a backend loses, by putting gold data in place of each stage in turn."""
    out = out or api.new_folder("diagnosis")
    with resumable(out):
        finished = api.diagnose(
            benchmark,
            backend,
            out=out,
            stage=stage,
            limit=limit,
            split=split,
            data=data,
            seed=seed,
            budget=budget,
            model=model,
            reader=reader,
            judge=judge,
            turn_cap=turn_cap,
            device=device,
            dtype=dtype,
            batch_size=batch_size,
            cache=not no_cache,
            timeout=timeout,
            workers=workers,
            cluster=cluster,
            retry_failed=retry_failed,
        )
    show_run(finished.findings, out, verbose)
    _leave_if_a_system_never_worked(finished.samples)


def _leave_if_a_system_never_worked(samples: Sequence[Sample]) -> None:
    for system, played in by_system(samples).items():
        if all(sample.failure for sample in played):
            advice = (
                "Its scores mean nothing. Mend the cause, and repeat the command: with another --out "
                "if you have edited a plug-in, and otherwise with --retry-failed."
            )
            leave(
                1,
                f"{system} failed on every sample. The first error: {str(played[0].failure)[:300]}\n{advice}",
            )


@commands.command(epilog="Example: memsys compare runs/before runs/after --out runs/comparison")
def compare(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Finished run folders, from old to new.")
    ],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write a report here.")] = None,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: each stage's headline metric.")
    ] = None,
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="Exit with status 1 if the runs have regressed from this one."),
    ] = None,
    max_drop: Annotated[
        float | None,
        typer.Option(metavar="X", help="The drop that the gate allows, in the metric's units. Default: 0."),
    ] = None,
    lower_is_better: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A metric in which the gate takes a rise for a drop; repeatable."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of tables.")] = False,
    verbose: Verbose = False,
) -> None:
    """Give the paired differences between systems, on the samples that the runs share."""
    compared = api.compare(
        *runs,
        metric=metric,
        out=out,
        baseline=baseline,
        max_drop=max_drop,
        lower_is_better=lower_is_better or (),
    )
    if as_json:
        print(comparison_json(compared))
    elif compared.gate is None:
        show_run(compared.findings, out, verbose)
    else:
        if verbose:  # Its intervals are corrected for more pairs than the gate's, so the two may disagree.
            show_run(compared.findings, None, verbose)
        show_gate(compared.gate)
        show_report_path(out)
    if compared.gate is not None and not compared.gate.passed:
        # Where the JSON goes to a file, the job's log still says why it failed.
        leave(1, repr(compared.gate) if as_json else "The gate failed.")


@commands.command(epilog="Example: memsys score alpsbench/extraction predictions.jsonl --json")
def score(
    benchmark: BenchmarkName,
    predictions: Annotated[Path, typer.Argument(metavar="PREDICTIONS", help="In the official format.")],
    data: Data = None,
    split: Split = None,
    judge: Annotated[
        str | None, typer.Option(metavar="SPEC", help="A judge or a model, for the metrics that need one.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON in the format of summary.json.")
    ] = False,
    no_cache: NoCache = False,
) -> None:
    """Score a file of predictions. Rows that it lacks count as unscored."""
    record_named(benchmark, judge)
    environment = Environment(judge=judge, cache=not no_cache)
    active = open_judge(environment) if judge else None
    scored = partial(score_submission, benchmark, predictions, Selection(data, split), environment)
    samples = scored(active)
    if not active and not any(sample.scores for sample in samples):  # All of its metrics need a judge.
        samples = scored(active := open_judge(environment))
    results = summarize(samples)
    record = active.record if active else None
    judges = {result.benchmark: record for result in results}
    if as_json:
        print(summary_json(results, judges))
    else:
        show(score_tables(results, judges))
