"""Fetches what later commands will need, so that they run with the network off."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from memsys.environment import Environment
from memsys.errors import InputError
from memsys.evaluation.backend_system import build_system
from memsys.evaluation.grid import cells, is_experiment_file, read_grid
from memsys.evaluation.plan import build_benchmarks
from memsys.io.selection import Selection
from memsys.models import defaults
from memsys.models.hub import is_address
from memsys.runtime import registry
from memsys.runtime.registry import Kind
from memsys.runtime.trust import record_named

DATA_SETS = ("alpsbench", "personamem", "locomo", "longmemeval", "prefeval", "bespoke", "llmbar")

Fetch = tuple[str, Callable[[], object]]


def fetch_all(
    names: Sequence[str],
    models: Sequence[str],
    backends: Sequence[str],
    selection: Selection,
    environment: Environment,
) -> Iterator[tuple[str, InputError | None]]:
    """Each thing, and why it could not be had. One that fails does not keep the others from being tried."""
    record_named(*names, *models, *backends)
    wanted = [
        *_models(
            [
                *(models or [environment.model.name, defaults.DEMO_MODEL, defaults.CPU_SHORT_READER]),
                *defaults.ENCODERS,
            ],
            environment,
        )
    ]
    wanted += _backends(backends, environment)
    for name in names or (() if selection.data else DATA_SETS):
        wanted += (
            _experiment(Path(name), selection, environment)
            if is_experiment_file(name)
            else [_data(name, selection, environment)]
        )
    for name, fetch in dict(wanted).items():
        try:
            fetch()
        except InputError as error:
            yield name, error
        else:
            yield name, None


def _models(names: Sequence[str | None], environment: Environment) -> list[Fetch]:
    return [
        (name, partial(environment.runtime.files, name)) for name in names if name and not is_address(name)
    ]


def _backends(specs: Sequence[str], environment: Environment) -> list[Fetch]:
    """Building one fetches the models that its SPEC names."""
    return [(spec, partial(build_system, environment, spec)) for spec in specs]


def _data(spec: str, selection: Selection, environment: Environment) -> Fetch:
    title = f"{spec}, split {selection.split}" if selection.split else spec
    name = registry.parse(spec)[0].lower()
    if name in registry.table("check") and name not in registry.table("benchmark"):
        return title, partial(environment.build, "check", spec, selection)
    return title, partial(build_benchmarks, spec, selection, environment)


def _experiment(path: Path, selection: Selection, environment: Environment) -> list[Fetch]:
    grid = read_grid(path, {"split": selection.split} if selection.split else {})
    record_named(*grid.specs())
    data = [
        _data(cell.plan.benchmark, cell.plan.selection, environment) for cell in cells(grid, selection.data)
    ]
    roles: list[tuple[Kind, str | None]] = [("judge", grid.judge), *(("reader", one) for one in grid.readers)]
    built = [
        (given, partial(environment.build_role, kind, given))
        for kind, given in roles
        if given and not is_address(given)
    ]
    return [*_models(grid.models, environment), *built, *_backends(list(grid.systems()), environment), *data]
