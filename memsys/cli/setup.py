"""The commands that show what there is, and look after downloads and the cache."""

import inspect
from typing import Annotated, get_args

import typer

from memsys.cli.options import Data, Device, Split
from memsys.environment import Environment
from memsys.errors import InputError
from memsys.io.selection import Selection
from memsys.logs.printable import printable
from memsys.models.cache import Cache
from memsys.runtime import registry

commands = typer.Typer()


@commands.command(epilog="Example: memsys download locomo personamem")
def download(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[BENCHMARK]...",
            help="Or a check of a judge, or an experiment. Default, without --data: the public data sets.",
        ),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ID", help="Repeatable. Default: the default language model and reader, and the demo's."
        ),
    ] = None,
    backend: Annotated[
        list[str] | None, typer.Option(metavar="SPEC", help="Also the models that it names; repeatable.")
    ] = None,
    data: Data = None,
    split: Split = None,
    device: Device = "auto",
) -> None:
    """Fetch models and data ahead of time, so that other commands need no network."""
    from memsys.evaluation.fetching import fetch_all

    environment, missing = Environment(device=device), []
    for name, error in fetch_all(
        names or (), model or (), backend or (), Selection(data, split), environment
    ):
        print(printable(f"{'missing' if error else 'ready':<9}{name}"), flush=True)
        missing += [str(error)] if error else []
    if missing:
        raise InputError("\n".join(missing))


@commands.command("list", epilog="Example: memsys list")
def list_names() -> None:
    """List the benchmarks, backends and their parts, readers and judges, with their options."""
    for kind in get_args(registry.Kind):
        print(f"{kind}s")
        width = max(map(len, registry.table(kind))) + 2
        for name in registry.table(kind):
            try:
                factory = registry.find(kind, name).factory
            except InputError as error:
                print(printable(f"  {name:<{width}}{error}"))
                continue
            print(printable(f"  {name:<{width}}{(inspect.getdoc(factory) or ' ').splitlines()[0]}"))
            if options := registry.options(kind, name, factory).values():
                print(printable(f"  {'':<{width}}{', '.join(map(_with_default, options))}"))
        print()


def _with_default(option: inspect.Parameter) -> str:
    return (
        f"{option.name} (required)" if option.default is option.empty else f"{option.name}={option.default}"
    )


@commands.command(epilog="Example: memsys cache --clear")
def cache(clear: Annotated[bool, typer.Option("--clear", help="Delete all cached calls.")] = False) -> None:
    """Show where model calls are cached, and how much room they take."""
    calls = Cache.open()
    if clear:
        calls.clear()
    print(f"{calls.path}: {calls.size() / 10**6:.1f} MB of at most {calls.max_bytes // 10**6} MB")
