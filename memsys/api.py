"""What a program calls. The commands `run`, `diagnose` and `compare` call the same functions."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from typing import Any, TypeGuard

from numpy import asarray

from memsys.analysis.gate import Rules
from memsys.environment import Environment
from memsys.errors import InputError
from memsys.evaluation import comparison, runner
from memsys.evaluation.experiment import run_experiment
from memsys.evaluation.grid import MAX_CELLS, cells, checked_grid, is_experiment_file, read_grid
from memsys.logs.folder import RunFolder
from memsys.logs.samples import Stage
from memsys.models.engine import Engine
from memsys.protocols import supports
from memsys.reporting.run import Run
from memsys.runtime.definitions import Definitions, display_name
from memsys.runtime.timeouts import TIMEOUT
from memsys.runtime.trust import record_named

Folder = str | os.PathLike[str]
Part = str | os.PathLike[str] | Callable[..., Any]
"""A SPEC, a class, or a function that makes an instance. The last two are called with the context."""

_CROSSED = ("seeds", "budgets", "models", "readers")
_MOST_WORKERS = 1000


def evaluate(
    benchmark: Part | Sequence[Part],
    backends: Part | Sequence[Part] | Mapping[str, Part] | None = None,
    *,
    out: Folder | None = None,
    stage: Stage | None = None,
    limit: int | None = None,
    split: str | None = None,
    data: Folder | None = None,
    seed: int | Sequence[int] | None = None,
    budget: int | Sequence[int] | None = None,
    model: Folder | Engine | Sequence[Folder] | None = None,
    reader: Part | Sequence[Part] | None = None,
    judge: Part | Engine | None = None,
    turn_cap: int | None = None,
    diagnose: bool = False,
    device: str = "auto",
    dtype: str = "auto",
    batch_size: int | None = None,
    cache: bool = True,
    timeout: float = TIMEOUT,
    workers: int | None = None,
    cluster: str | None = None,
    retry_failed: bool = False,
) -> Run:
    """Score backends on a benchmark, beside the control `none` and the benchmark's shortcuts.

    A benchmark, backend, reader or judge may be a SPEC, a class, or a function that returns a new instance. A
    list of benchmarks, seeds, budgets, models or readers runs an experiment of all their combinations. The
    keywords are the flags of `memsys run`.

    - `benchmark`: a benchmark, your own `.jsonl` file, or an experiment's `.toml` file.
    - `backends`: the systems to test. A mapping gives each one a name.
    - `out`: the run folder, by default a new one under `runs/`. Repeating the call resumes the run.
    - `stage`: score only this stage.
    - `limit`: take a seeded sample of this many users or, for some benchmarks, questions.
    - `split`, `data`: the data's split and folder. The default folder is `MEMSYS_DATA`, and without one the
      data is downloaded.
    - `seed`: the seed for sampling and for synthetic data, by default 0.
    - `budget`: how many tokens of recalled memories the reader is given, by default 512.
    - `model`: the language model for every role that has none of its own.
    - `reader`, `judge`: who answers the questions, and who grades the answers.
    - `turn_cap`: cut each turn to this many characters.
    - `diagnose`: also run a diagnosis, as the function `diagnose` does.
    - `device`, `dtype`, `batch_size`: where and how the models run.
    - `cache`: whether to read and write cached model calls.
    - `timeout`: the seconds that one call of a plug-in may take, models aside. 0 means no limit.
    - `workers`, `cluster`: the number of Ray actors to spread the users over, and the cluster's address.
    - `retry_failed`: when resuming, run each user again who had a failed sample or call.
    """
    if (
        not isinstance(timeout, int | float)
        or timeout < 0
        or any(size is not None and size < 1 for size in (batch_size, workers))
    ):
        raise InputError("batch_size and workers must be at least 1, and timeout at least 0 (no limit).")
    if workers and workers > _MOST_WORKERS:
        raise InputError(f"--workers may be at most {_MOST_WORKERS:,}.")
    if any(isinstance(numbers, range) and numbers[MAX_CELLS:] for numbers in (seed, budget)):
        raise InputError(f"An experiment may cross to at most {MAX_CELLS:,} runs.")
    seed, budget, limit = (asarray(numbers).tolist() for numbers in (seed, budget, limit))  # NumPy's too.
    defined = Definitions()
    # An engine is no setting that a file could hold, so it goes straight to the environment.
    engines = {role: one for role, one in (("model", model), ("judge", judge)) if _is_engine(one)}
    given: dict[str, Any] = {
        "backends": None if backends is None else list(_backend_entries(backends, defined)),
        "models": None if "model" in engines else _specs(model, defined),
        "readers": _specs(reader, defined),
        "judge": None if "judge" in engines else _specs(judge, defined),
        "budgets": budget,
        "seeds": seed,
        "split": split,
        "limit": limit,
        "stage": stage,
        "turn_cap": turn_cap,
        "diagnose": diagnose or None,
    }
    given = {key: value for key, value in given.items() if value is not None}
    named = _specs(benchmark, defined)
    if is_file := isinstance(named, str) and is_experiment_file(named):
        grid = read_grid(Path(named).expanduser(), given)
    else:
        grid = checked_grid(given | {"benchmarks": named}, "evaluate")
    record_named(*grid.specs())
    data = data or os.environ.get("MEMSYS_DATA")
    data_folder = Path(data).expanduser() if data else None
    folder = Path(out).expanduser() if out else new_folder("diagnosis" if diagnose else "run")

    def new_environment(name: str | None, **settings: Any) -> Environment:
        roles: dict[str, Any] = {"model": name, "judge": grid.judge} | engines
        running: dict[str, Any] = {
            "device": device,
            "dtype": dtype,
            "batch_size": batch_size,
            "timeout": timeout,
        }
        return Environment(**roles, **running, **settings, workers=workers, cluster=cluster, defined=defined)

    try:
        if is_file or any(isinstance(one, list) for one in (named, *map(given.get, _CROSSED))):
            return Run(
                run_experiment(grid, data_folder, new_environment, cache, folder, retry_failed), folder
            )
        [cell] = cells(grid, data_folder)
        environment = new_environment(
            cell.model, reader=cell.reader, seed=cell.plan.selection.seed, cache=cache
        )
        return Run(runner.run(cell.plan, environment, folder, retry_failed), folder)
    finally:
        defined.excuse_changes()


def diagnose(
    benchmark: Part | Sequence[Part], backends: Part | Sequence[Part] | Mapping[str, Part], **settings: Any
) -> Run:
    """Find the stage at which each backend loses its score, by replacing one stage after another with gold.

    The settings are those of `evaluate`. The result's `diagnoses` has the loss at each stage.
    """
    return evaluate(benchmark, backends, diagnose=True, **settings)


def compare(
    *runs: Run | Folder | Iterable[Run | Folder],
    metric: str | None = None,
    out: Folder | None = None,
    baseline: Run | Folder | None = None,
    max_drop: float | None = None,
    lower_is_better: str | Sequence[str] = (),
) -> Run:
    """Compare finished runs on the samples that they share. List the runs, or their folders, from old to new.

    No model is loaded. A gate that fails raises nothing, so check the result's `gate.passed`.

    - `metric`: compare by this metric, in place of the headline metrics.
    - `out`: a folder for the comparison's report. Without one, nothing is written.
    - `baseline`: a run to hold the others to. The result's `gate` then says whether they have regressed.
    - `max_drop`: the drop that the gate tolerates, in each metric's own units. The default is 0.
    - `lower_is_better`: further metrics in which the gate counts a rise as a drop.
    """
    listed: list[Any] = [one for given in runs for one in (given if _is_several(given) else [given])]
    rules = None
    if baseline is not None:
        lower = [lower_is_better] if isinstance(lower_is_better, str) else lower_is_better
        rules = Rules(0.0 if max_drop is None else max_drop, metric, lower)
    elif max_drop is not None or lower_is_better:
        raise InputError("--max-drop and --lower-is-better need --baseline, the run to compare with.")
    ordered = listed if baseline is None else [baseline, *listed]
    folders = [one.path if isinstance(one, Run) else Path(one).expanduser() for one in ordered]
    if not listed or None in folders:
        raise InputError("There is nothing to compare: it takes runs that have a folder.")
    folder = Path(out).expanduser() if out else None
    log, gate = comparison.compare(list(filter(None, folders)), metric, folder, rules)
    return Run(log, folder, gate)


def load_run(path: Folder) -> Run:
    """Read a finished run from its folder. Nothing is written, and no plug-in or model is loaded."""
    folder = Path(path).expanduser()
    return Run(RunFolder(folder).read(), folder)


def new_folder(kind: str) -> Path:
    return Path(f"runs/{kind}-{datetime.now():%Y%m%d-%H%M%S}-{token_hex(2)}")


def _is_several(given: object) -> TypeGuard[Iterable[Any]]:
    return isinstance(given, Iterable) and not isinstance(given, str) and not callable(given)


def _is_engine(given: object) -> bool:
    return not callable(given) and supports(given, Engine)


def _specs(given: object, defined: Definitions) -> Any:
    """The same, with a SPEC in place of each class, factory and path."""
    if _is_several(given):
        return [_specs(one, defined) for one in given]
    if callable(given):
        return defined.add(given)
    if isinstance(given, os.PathLike):
        return os.fspath(given)
    if given is None or isinstance(given, str):
        return given
    raise InputError(
        f"Expected a SPEC, a class or a factory, got an instance of {type(given).__name__}. "
        "Pass its class, or a function that makes one."
    )


def _backend_entries(backends: object, defined: Definitions) -> Iterator[dict[str, object]]:
    """As an experiment file lists them."""
    if isinstance(backends, Mapping):
        yield from ({"spec": _specs(backend, defined), "name": name} for name, backend in backends.items())
        return
    uses: Counter[str] = Counter()
    for backend in backends if _is_several(backends) else [backends]:
        name = None
        if callable(backend):
            uses[name := display_name(backend)] += 1
            name = name if uses[name] == 1 else f"{name} {uses[name]}"
        yield {"spec": _specs(backend, defined), "name": name}
