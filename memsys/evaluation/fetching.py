"""Fetches what later commands will need, so that they run with the network off."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from memsys.context import Context
from memsys.errors import InputError
from memsys.evaluation.grid import cells, read_grid
from memsys.evaluation.plan import build_benchmarks
from memsys.evaluation.systems import build_system
from memsys.io.selection import Selection
from memsys.models import defaults
from memsys.models.hub import is_address
from memsys.runtime import registry

DATA_SETS = ("alpsbench", "personamem", "locomo", "bespoke", "llmbar")

Fetch = tuple[str, Callable[[], object]]


def fetch_all(
    names: Sequence[str],
    models: Sequence[str],
    backends: Sequence[str],
    selection: Selection,
    context: Context,
) -> Iterator[tuple[str, InputError | None]]:
    """Each thing, and why it could not be had. One that fails does not keep the others from being tried."""
    wanted = [*_models([*(models or [context.model_name, defaults.DEMO_MODEL]), *defaults.ENCODERS], context)]
    wanted += _backends(backends, context)
    for name in names or (() if selection.data else DATA_SETS):
        is_experiment = name.lower().endswith(".toml")
        wanted += (
            _experiment(Path(name), selection, context)
            if is_experiment
            else [_data(name, selection, context)]
        )
    for name, fetch in dict(wanted).items():
        try:
            fetch()
        except InputError as error:
            yield name, error
        else:
            yield name, None


def _models(names: Sequence[str | None], context: Context) -> list[Fetch]:
    return [(name, partial(context.runtime.files, name)) for name in names if name and not is_address(name)]


def _backends(specs: Sequence[str], context: Context) -> list[Fetch]:
    """Building one fetches the models that its SPEC names."""
    return [(spec, partial(build_system, context, spec)) for spec in specs]


def _data(spec: str, selection: Selection, context: Context) -> Fetch:
    title = f"{spec}, split {selection.split}" if selection.split else spec
    name = registry.parse(spec)[0].lower()
    if name in registry.table("check") and name not in registry.table("benchmark"):
        return title, partial(context.build, "check", spec, selection)
    return title, partial(build_benchmarks, spec, selection, context)


def _experiment(path: Path, selection: Selection, context: Context) -> list[Fetch]:
    grid = read_grid(path, {"split": selection.split} if selection.split else {})
    data = [_data(cell.plan.benchmark, cell.plan.selection, context) for cell in cells(grid, selection.data)]
    return [*_models([*grid.models, grid.judge], context), *_backends(grid.backends, context), *data]
