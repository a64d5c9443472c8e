"""Runs every cell of a grid into its own run folder, and reports on them together."""

import gc
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from memsys.environment import Environment
from memsys.errors import InputError
from memsys.evaluation import runner
from memsys.evaluation.grid import Cell, Grid, cells
from memsys.evaluation.judging import open_ended
from memsys.evaluation.preparation import prepare
from memsys.logs.folder import RunFolder, RunLog
from memsys.logs.merging import merge
from memsys.models.cache import Cache
from memsys.reporting.writing import write_reports

NewEnvironment = Callable[..., Environment]
"""Called with a model's name, `reader` and `cache`."""


def run_experiment(
    grid: Grid,
    data: Path | None,
    new_environment: NewEnvironment,
    keep_cache: bool,
    out: Path,
    retry_failed: bool = False,
) -> RunLog:
    planned = cells(grid, data)
    with _shared_cache(keep_cache) as cache:
        # A mistake in the last cell should not surface after hours in the others.
        for cell, environment in _with_environments(planned, new_environment, cache):
            if cell.model and cell.plan.stage != "retrieval":
                environment.model.fetch()
            judged = open_ended(prepare(cell.plan, environment).to_judge)
            if judged and len(grid.models) > 1 and not environment.judge:
                raise InputError(
                    f"Each model would judge its own replies on {cell.plan.benchmark}, so their scores "
                    "could not be compared. Name one judge for all: `judge` in the file, or --judge."
                )
        folder = RunFolder(out)
        with folder.locked():
            if not (out / "cells").is_dir():
                folder.earlier()
            runs = {}
            for number, (cell, environment) in enumerate(
                _with_environments(planned, new_environment, cache), 1
            ):
                print(f"Run {number} of {len(planned)}: {cell.name}", file=sys.stderr)
                if len(grid.models) > 1 or len(grid.readers) > 1:
                    gc.collect()  # One model's weights must go before the next one's are loaded.
                finished = runner.run(cell.plan, environment, out / "cells" / cell.name, retry_failed)
                runs[cell.name] = _retitled(finished, cell.titles)
            merged = merge(runs, pool_seeds=True)
            merged.manifest.kind = "experiment"
            merged.manifest.settings = grid.model_dump(exclude_none=True) | {"cells": list(runs)}
            if len(grid.seeds) > 1:
                merged.manifest.notes.append("Seeds are pooled. A question or user that recurs counts once.")
            folder.replace(merged)
            write_reports(merged, out)
    return merged


@contextmanager
def _shared_cache(keep: bool) -> Iterator[Cache]:
    """The cells share work through the cache, so with --no-cache they get one that is thrown away."""
    if keep:
        yield Cache.open()
        return
    with TemporaryDirectory(prefix="memsys-") as folder:
        yield Cache(Path(folder) / "calls.sqlite", Cache.open().max_bytes)


def _with_environments(
    planned: Sequence[Cell], new_environment: NewEnvironment, cache: Cache
) -> Iterator[tuple[Cell, Environment]]:
    for (model, reader), group in groupby(planned, lambda cell: (cell.model, cell.reader)):
        shared = new_environment(model, reader=reader, cache=cache)
        for cell in group:
            yield cell, shared.fork(cell.plan.selection.seed)


def _retitled(run: RunLog, titles: Mapping[str, str]) -> RunLog:
    infos = {titles.get(name, name): info for name, info in run.manifest.benchmarks.items()}
    samples = [replace(s, benchmark=titles.get(s.benchmark, s.benchmark)) for s in run.samples]
    return RunLog(run.manifest.model_copy(update={"benchmarks": infos}), samples)
