"""The command line. Anything slow to import is imported by the command that needs it."""

import atexit
import gc
import io
import logging
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from memsys.cli import authoring, judging, report, runs, setup, store, training
from memsys.cli.faults import explained
from memsys.logs.printable import printable

app = typer.Typer(
    help="A fully local testbed for LLM memory systems.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    epilog="Example: memsys demo",
)

_training = typer.Typer()
_training.command(epilog="Example: memsys label chats.jsonl --out labelled.jsonl")(training.label)
_training.command(epilog="Example: memsys export runs/tuned --out models/merged")(training.export)

for _module in (runs, report, judging, authoring, setup, store):
    app.add_typer(_module.commands)
app.add_typer(_training)
app.add_typer(training.train, name="train", short_help=training.train.info.help)
for _group in app.registered_groups:  # Otherwise the list of commands cuts each summary to one line.
    for _command in _group.typer_instance.registered_commands if _group.typer_instance else ():
        _command.short_help = (_command.callback.__doc__ or "").partition("\n")[0]


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"memsys {version('memsys')}")
        raise typer.Exit


@app.callback()
def _shared_flags(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    pass


def _made_printable(record: logging.LogRecord) -> bool:
    """A warning may quote a file or a model."""
    record.msg, record.args = printable(record.getMessage()), ()
    return True


def main() -> None:
    # Imports and data make millions of lasting objects. Searching them for garbage slows short commands.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Users' text need not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.getLogger("memsys").addFilter(_made_printable)
    with explained():
        app(prog_name="memsys")
