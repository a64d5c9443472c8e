"""The command line. Anything slow to import is imported by the command that needs it."""

import errno
import inspect
import json
import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated, NoReturn, get_args

import typer

from memsys import registry
from memsys.context import Context
from memsys.errors import InputError
from memsys.evaluation.benchmark import Selection
from memsys.evaluation.plan import BACKENDS, BUDGET, Plan
from memsys.evaluation.samples import Stage
from memsys.evaluation.tables import cost_table, incidents, score_tables
from memsys.evaluation.terminal import printable, show
from memsys.models import defaults
from memsys.models.cache import Cache

app = typer.Typer(
    help="A fully local testbed for LLM memory systems.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

BenchmarkName = Annotated[str, typer.Argument(metavar="BENCHMARK", help="See `memsys list`.")]
Data = Annotated[
    Path | None,
    typer.Option(envvar="MEMSYS_DATA", metavar="DIR", help="The data folder. Without one, it is downloaded."),
]
Split = Annotated[str | None, typer.Option(metavar="NAME", help="Default: dev.")]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither read nor write cached model calls.")]


@app.command(epilog="Example: memsys demo --out runs/demo")
def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: a new folder under runs/.")
    ] = None,
    no_cache: NoCache = False,
) -> None:
    """Compare the three backends and the controls on a few synthetic users, with a very small model."""
    systems = [*BACKENDS, "structured:extractor=rules", "none", "full", "shuffled", "oracle"]
    plan = Plan("lifecycle", systems, Selection(limit=3), budget=80)
    _run(
        plan,
        Context(defaults.DEMO_MODEL, cache=not no_cache),
        out or Path(f"runs/demo-{datetime.now():%Y%m%d-%H%M%S}"),
    )
    show(
        [],
        ["This demo has few users and a tiny model. It shows how memsys works, not which backend is best."],
    )


@app.command(epilog="Example: memsys run alpsbench/retrieval --backend embedding --limit 40 --out runs/first")
def run(
    benchmark: BenchmarkName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The run folder. The same command resumes it.")],
    backend: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SPEC", help=f"A backend or control; repeatable. Default: {', '.join(BACKENDS)}."
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Language model: hub id[@revision] or folder. Default: by device."),
    ] = None,
    data: Data = None,
    split: Split = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="A seeded sample of N users.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For sampling, synthetic data and resampling.")] = 0,
    stage: Annotated[Stage | None, typer.Option(case_sensitive=False, help="Score this stage alone.")] = None,
    budget: Annotated[
        int, typer.Option(min=1, metavar="N", help="Tokens of memory for the reader.")
    ] = BUDGET,
    turn_cap: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Cut each turn to N characters, to save time.")
    ] = None,
    device: Annotated[str, typer.Option(metavar="NAME", help="auto, cuda, cuda:N, mps or cpu.")] = "auto",
    dtype: Annotated[str, typer.Option(metavar="NAME", help="auto, float32, float16 or bfloat16.")] = "auto",
    batch_size: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Default: 64 on CUDA, else 16.")
    ] = None,
    no_cache: NoCache = False,
) -> None:
    """Score backends on a benchmark, beside `none` and the benchmark's shortcuts."""
    plan = Plan(benchmark, backend or BACKENDS, Selection(data, split, limit, seed), stage, budget, turn_cap)
    context = Context(model, device=device, dtype=dtype, batch_size=batch_size, seed=seed, cache=not no_cache)
    _run(plan, context, out)


@app.command(epilog="Example: memsys score alpsbench/extraction predictions.jsonl --json")
def score(
    benchmark: BenchmarkName,
    predictions: Annotated[Path, typer.Argument(metavar="PREDICTIONS", help="In the official format.")],
    data: Data = None,
    split: Split = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON in the format of summary.json.")
    ] = False,
    no_cache: NoCache = False,
) -> None:
    """Score a file of predictions. Rows that it lacks count as unscored."""
    from memsys.evaluation.statistics import summarize, summary_document
    from memsys.evaluation.submissions import score_submission

    samples = score_submission(benchmark, predictions, Selection(data, split), Context(cache=not no_cache))
    if as_json:
        print(json.dumps(summary_document(summarize(samples)), indent=1))
    else:
        show(score_tables(samples))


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
            if options := registry.options(factory, 2 if kind == "benchmark" else 1).values():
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

    try:
        finished = runner.run(plan, context, out)
    except KeyboardInterrupt:
        _exit(1, f"Interrupted. The same command with --out {out} resumes the run.")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        _exit(
            1,
            f"Cannot write: {error.strerror}. Make room; the same command with --out {out} resumes the run.",
        )
    tables = [*score_tables(finished.samples, all_groups=False), cost_table(finished.samples)]
    notes = [*finished.manifest.notes, *incidents(finished.samples)]
    show(tables, [*notes, f"Brackets hold 95% intervals over users. Report: {out / 'report.html'}"])


def _exit(status: int, message: str) -> NoReturn:
    print(f"memsys: {printable(message)}", file=sys.stderr)
    sys.exit(status)


def main() -> None:
    try:
        app(prog_name="memsys")
    except InputError as error:
        _exit(2, str(error))
