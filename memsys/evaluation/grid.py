"""The settings to cross, from an experiment file or a program, and the runs that they come to."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, PositiveInt, ValidationError

from memsys.errors import InputError, first_problem, unknown_name
from memsys.evaluation.plan import BACKENDS, Plan, benchmark_specs
from memsys.io.files import is_utf8, read_toml
from memsys.io.selection import Selection
from memsys.logs.samples import Stage
from memsys.readers.budget import BUDGET
from memsys.records import stable_id
from memsys.runtime import registry

MAX_CELLS = 1000
MAX_BACKENDS = 200

Value = TypeVar("Value")
_Axis = Annotated[
    list[Value],
    Field(min_length=1),
    BeforeValidator(lambda given: list(given) if isinstance(given, list | tuple | range) else [given]),
    AfterValidator(lambda values: list({repr(value): value for value in values}.values())),
]


class _Rows(BaseModel, strict=True):
    """What the file sets for all benchmarks, or one benchmark for itself."""

    split: str | None = None
    limit: PositiveInt | None = None
    stage: Annotated[Stage | None, BeforeValidator(lambda given: given and str(given).lower())] = None
    turn_cap: PositiveInt | None = None


class _Benchmark(_Rows, extra="forbid"):
    name: str


def _flattened(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """TOML reads a dotted option, such as `retriever.depth`, as nested tables."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from ((f"{key}.{inner}", values) for inner, values in _flattened(value))
        else:
            yield key, value


class _Backend(BaseModel, strict=True, extra="forbid"):
    spec: str
    name: Annotated[str, Field(pattern=r"\S")] | None = None
    sweep: Annotated[
        dict[str, _Axis[str | bool | int | float]],
        BeforeValidator(lambda given: dict(_flattened(given)) if isinstance(given, dict) else given),
    ] = {}

    def variants(self) -> Iterator[tuple[str, str | None]]:
        """The SPEC and the name for each combination of the swept options."""
        if twice := self.sweep.keys() & registry.parse(self.spec)[1].keys():
            raise InputError(f"In '{self.spec}': '{min(twice)}' is both set and swept.")
        for values in product(*self.sweep.values()):
            texts = (str(value).lower() if isinstance(value, bool) else value for value in values)
            if options := dict(zip(self.sweep, texts, strict=True)):
                listed = ", ".join(f"{key}={value}" for key, value in options.items())
                yield registry.with_options(self.spec, options), self.name and f"{self.name} ({listed})"
            else:
                yield self.spec, self.name


def _as_table(key: str, given: object) -> object:
    return {key: given} if isinstance(given, str) else given


class Grid(_Rows):
    benchmarks: _Axis[Annotated[_Benchmark, BeforeValidator(lambda given: _as_table("name", given))]]
    backends: _Axis[Annotated[_Backend, BeforeValidator(lambda given: _as_table("spec", given))]] = [
        _Backend(spec=spec) for spec in BACKENDS
    ]
    models: _Axis[str | None] = [None]
    readers: _Axis[str | None] = [None]
    budgets: _Axis[PositiveInt] = [BUDGET]
    seeds: _Axis[int] = [0]
    judge: str | None = None
    diagnose: bool = False

    def systems(self) -> dict[str, str | None]:
        """The backends' names, where they have one, by SPEC."""
        names: dict[str, str | None] = {}
        for spec, name in (variant for backend in self.backends for variant in backend.variants()):
            if names.setdefault(spec, name) != name:
                raise InputError(
                    f"'{spec}' is listed twice, as '{names[spec] or spec}' and '{name or spec}'."
                )
        return names

    def specs(self) -> list[str]:
        """Every SPEC and model that it names."""
        roles = filter(None, [*self.models, *self.readers, self.judge])
        return [*(benchmark.name for benchmark in self.benchmarks), *self.systems(), *roles]


@dataclass(frozen=True)
class Cell:
    name: str
    """Of its folder. It depends on the cell alone, so a longer grid finds the cells of a shorter one."""
    model: str | None
    reader: str | None
    plan: Plan
    titles: dict[str, str]
    """For a benchmark that the file lists more than once, the name of this entry's tables."""


def is_experiment_file(name: str) -> bool:
    return name.lower().endswith(".toml")


def read_grid(path: Path, flags: Mapping[str, Any]) -> Grid:
    """`flags` come from the command line or a program, and take the place of the file's settings."""
    settings = {}
    for key, value in read_toml(path).items():
        name = key.lower().replace("-", "_")
        name = f"{name}s" if f"{name}s" in Grid.model_fields else name
        if name not in Grid.model_fields:
            raise unknown_name(f"setting of {path}", key, Grid.model_fields)
        if name in settings:
            raise InputError(f"{path} sets '{name}' twice.")
        settings[name] = value
    grid = checked_grid(settings | dict(flags), str(path))
    overrides = {key: getattr(grid, key) for key in flags if key in _Rows.model_fields}
    grid.benchmarks = [benchmark.model_copy(update=overrides) for benchmark in grid.benchmarks]
    return grid


def checked_grid(settings: Mapping[str, Any], origin: str) -> Grid:
    try:
        grid = Grid.model_validate(settings)
    except ValidationError as error:
        raise InputError(f"{origin}: {first_problem(error)}") from None
    size = len(grid.benchmarks) * len(grid.models) * len(grid.readers) * len(grid.budgets) * len(grid.seeds)
    if size > MAX_CELLS:
        raise InputError(f"{origin} crosses to {size:,} runs. The limit is {MAX_CELLS:,}.")
    if (size := sum(prod(map(len, backend.sweep.values())) for backend in grid.backends)) > MAX_BACKENDS:
        raise InputError(f"{origin} comes to {size:,} backends. The limit is {MAX_BACKENDS:,}.")
    for text in [*grid.specs(), *grid.systems().values(), grid.split]:
        if text and not is_utf8(text):
            raise InputError(f"{text!r} is not UTF-8 text.")
    return grid


def cells(grid: Grid, data: Path | None) -> list[Cell]:
    """Model by model and reader by reader, so that each is loaded as seldom as can be."""
    found, systems = {}, grid.systems()
    names = {spec: name for spec, name in systems.items() if name}
    for model, reader, entry, seed, budget in product(
        grid.models, grid.readers, grid.benchmarks, grid.seeds, grid.budgets
    ):
        rows = _Rows(**grid.model_dump(include=set(_Rows.model_fields)) | entry.model_dump(exclude_none=True))
        selection = Selection(data, rows.split, rows.limit, seed)
        plan = Plan(
            entry.name,
            list(systems),
            selection,
            rows.stage,
            budget,
            rows.turn_cap,
            grid.diagnose,
            names=names,
        )
        roles = " ".join(Path(role or "").name[:40] for role in (model, reader))
        readable = f"{entry.name[:40]} {roles} budget {budget} seed {seed}".lower()
        unique = stable_id(entry.name, model, reader, systems, grid.diagnose, rows.model_dump(), seed)[:6]
        name = f"{re.sub(r'[^a-z0-9]+', '-', readable).strip('-')}-{unique}"
        found[name] = Cell(name, model, reader, plan, _titles(entry, grid))
    return list(found.values())


def _titles(entry: _Benchmark, grid: Grid) -> dict[str, str]:
    """Entries may differ in their data, so they are never ranked against each other."""
    uses = Counter(name for other in grid.benchmarks for name in benchmark_specs(other.name))
    settings = [
        f"{key} {value}" for key, value in entry.model_dump(exclude={"name"}, exclude_none=True).items()
    ]
    suffix = f" ({', '.join(settings)})" if settings else ""
    return {name: spec + suffix for name, spec in benchmark_specs(entry.name).items() if uses[name] > 1}
