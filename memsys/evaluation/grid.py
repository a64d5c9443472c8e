"""An experiment file: the settings to cross, and the runs that they come to."""

import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, PositiveInt, ValidationError

from memsys.errors import InputError, first_problem, unknown_name
from memsys.evaluation.plan import BACKENDS, Plan, benchmark_specs
from memsys.io.files import read_text
from memsys.io.selection import Selection
from memsys.logs.samples import Stage
from memsys.readers.llm import BUDGET
from memsys.records import stable_id

MAX_CELLS = 1000

Value = TypeVar("Value")
_Axis = Annotated[
    list[Value],
    Field(min_length=1),
    BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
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


_Entry = Annotated[
    _Benchmark, BeforeValidator(lambda given: {"name": given} if isinstance(given, str) else given)
]


class Grid(_Rows):
    benchmarks: _Axis[_Entry]
    backends: _Axis[str] = list(BACKENDS)
    models: _Axis[str | None] = [None]
    budgets: _Axis[PositiveInt] = [BUDGET]
    seeds: _Axis[int] = [0]
    judge: str | None = None
    diagnose: bool = False


@dataclass(frozen=True)
class Cell:
    name: str
    """Of its folder. It depends on the cell alone, so a longer grid finds the cells of a shorter one."""
    model: str | None
    plan: Plan
    titles: dict[str, str]
    """For a benchmark that the file lists more than once, the name of this entry's tables."""


def read_grid(path: Path, flags: Mapping[str, Any]) -> Grid:
    """`flags` come from the command line, and take the place of the file's settings."""
    try:
        given = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    settings = {}
    for key, value in given.items():
        name = key.lower().replace("-", "_")
        name = f"{name}s" if f"{name}s" in Grid.model_fields else name
        if name not in Grid.model_fields:
            raise unknown_name(f"setting of {path}", key, Grid.model_fields)
        if name in settings:
            raise InputError(f"{path} sets '{name}' twice.")
        settings[name] = value
    try:
        grid = Grid.model_validate(settings | dict(flags))
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from None
    size = len(grid.benchmarks) * len(grid.models) * len(grid.budgets) * len(grid.seeds)
    if size > MAX_CELLS:
        raise InputError(f"{path} crosses to {size:,} runs. The limit is {MAX_CELLS:,}.")
    overrides = {key: value for key, value in flags.items() if key in _Rows.model_fields}
    grid.benchmarks = [benchmark.model_copy(update=overrides) for benchmark in grid.benchmarks]
    return grid


def cells(grid: Grid, data: Path | None) -> list[Cell]:
    """Model by model, so that each is loaded once."""
    found = {}
    for model, entry, seed, budget in product(grid.models, grid.benchmarks, grid.seeds, grid.budgets):
        rows = _Rows(**grid.model_dump(include=set(_Rows.model_fields)) | entry.model_dump(exclude_none=True))
        selection = Selection(data, rows.split, rows.limit, seed)
        plan = Plan(entry.name, grid.backends, selection, rows.stage, budget, rows.turn_cap, grid.diagnose)
        readable = f"{entry.name[:40]} {Path(model or '').name[:40]} budget {budget} seed {seed}".lower()
        unique = stable_id(entry.name, model, grid.backends, grid.diagnose, rows.model_dump(), seed)[:6]
        name = f"{re.sub(r'[^a-z0-9]+', '-', readable).strip('-')}-{unique}"
        found[name] = Cell(name, model, plan, _titles(entry, grid))
    return list(found.values())


def _titles(entry: _Benchmark, grid: Grid) -> dict[str, str]:
    """Entries may differ in their data, so they are never ranked against each other."""
    uses = Counter(name for other in grid.benchmarks for name in benchmark_specs(other.name))
    settings = [
        f"{key} {value}" for key, value in entry.model_dump(exclude={"name"}, exclude_none=True).items()
    ]
    suffix = f" ({', '.join(settings)})" if settings else ""
    return {name: spec + suffix for name, spec in benchmark_specs(entry.name).items() if uses[name] > 1}
