"""The commands for a benchmark from the user's own chats, and for authors of plug-ins."""

from pathlib import Path
from typing import Annotated

import typer

from memsys.cli.options import (
    Assistant,
    BatchSize,
    Data,
    Device,
    Dtype,
    Map,
    Model,
    NoCache,
    Seed,
    SomeChats,
    Timeout,
    Timezone,
    resumable,
)
from memsys.environment import Environment
from memsys.io.chats.settings import ReadSettings
from memsys.reporting.terminal import show
from memsys.runtime.timeouts import TIMEOUT
from memsys.runtime.trust import record_named

commands = typer.Typer()


@commands.command(epilog="Example: memsys draft chatgpt-export.zip --limit 100 --out mine.jsonl")
def draft(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Chats, as `ingest` takes them.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new .jsonl file, to edit and then run.")],
    probes: Annotated[int, typer.Option(min=1, metavar="N", help="The most probes to draft.")] = 50,
    limit: SomeChats = None,
    fields: Map = None,
    timezone: Timezone = None,
    model: Model = None,
    seed: Seed = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    batch_size: BatchSize = None,
    no_cache: NoCache = False,
    assistant: Assistant = False,
) -> None:
    """Have a model draft a benchmark from your chats."""
    from memsys.labelling.drafting import draft_probes

    record_named(model)
    environment = Environment(
        model, device=device, dtype=dtype, batch_size=batch_size, seed=seed or 0, cache=not no_cache
    )
    settings = ReadSettings.of(fields, timezone)
    with resumable(out):
        show([], draft_probes(files, environment, out, probes, limit, assistant, settings))


@commands.command("check-plugin", epilog="Example: memsys check-plugin examples/recent.py:Recent")
def check_plugin(
    spec: Annotated[
        str,
        typer.Argument(metavar="SPEC", help="A backend, one of its parts, a reader, a judge or a benchmark."),
    ],
    model: Model = None,
    data: Data = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    timeout: Timeout = TIMEOUT,
) -> None:
    """Check that a plug-in keeps to its protocol. The exit status is 1 if it does not."""
    from memsys.evaluation.conformance import check

    record_named(model)
    kind, problems = check(spec, Environment(model, device=device, dtype=dtype, timeout=timeout), data)
    lines = [
        f"FAILED  {rule}\n        {problem}" if problem else f"ok      {rule}"
        for rule, problem in problems.items()
    ]
    show([], [f"{spec}, as {'an' if kind[0] in 'eu' else 'a'} {kind}:", *lines])
    if any(problems.values()):
        raise typer.Exit(1)
