"""The commands that are about the judge."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from memsys.analysis.findings import analyse
from memsys.cli.options import BatchSize, Data, Device, Dtype, NoCache, Seed, Verbose, resumable
from memsys.cli.trust import TrustCode
from memsys.environment import Environment
from memsys.io.selection import Selection
from memsys.reporting.summary import show_run
from memsys.runtime.trust import record_named

commands = typer.Typer()


@commands.command(
    "judge", epilog="Example: memsys judge runs/first --judge HuggingFaceTB/SmolLM2-1.7B-Instruct"
)
def judge_again(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder. Its report is rewritten.")],
    judge: Annotated[str, typer.Option(metavar="SPEC", help="A judge, or a model.")],
    data: Data = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    batch_size: BatchSize = None,
    no_cache: NoCache = False,
    verbose: Verbose = False,
    trust_code: TrustCode = False,
) -> None:
    """Judge a run's outputs again, without generating them again."""
    from memsys.evaluation import judging

    record_named(judge)
    new_environment = partial(
        Environment, judge=judge, device=device, dtype=dtype, batch_size=batch_size, cache=not no_cache
    )
    with resumable(folder):
        judged = judging.judge_again(folder, data, new_environment, trust_code)
    show_run(analyse(judged), folder, verbose)


@commands.command("check-judge", epilog="Example: memsys check-judge --limit 40 --out runs/judge")
def check_judge(
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where the result is written. Default: it is only printed."),
    ] = None,
    judge: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help="A judge, or a model. Default: the one that a run would use."),
    ] = None,
    check: Annotated[
        list[str] | None,
        typer.Option(metavar="SPEC", help="See `memsys list`; repeatable. Default: llmbar, planted."),
    ] = None,
    data: Data = None,
    split: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For llmbar: natural (default), adversarial, mtbench_human, all."),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Use N items of each check.")] = None,
    seed: Seed = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    batch_size: BatchSize = None,
    no_cache: NoCache = False,
    verbose: Verbose = False,
) -> None:
    """Measure how far a judge can be trusted. Later reports show the result beside its figures."""
    from memsys.judges.checks import measuring

    record_named(judge, *check or ())
    environment = Environment(
        judge=judge, device=device, dtype=dtype, batch_size=batch_size, cache=not no_cache
    )
    selection = Selection(data, split, limit, seed or 0)
    with TemporaryDirectory() as scratch, resumable(out) if out else nullcontext():
        checked = measuring.check_judge(
            check or measuring.CHECKS, selection, environment, out or Path(scratch)
        )
    show_run(analyse(checked), out, verbose)
