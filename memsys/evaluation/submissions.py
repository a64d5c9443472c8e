"""Predictions in a benchmark's official format: writing a run's, and scoring anyone's."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from memsys import registry
from memsys.context import Context
from memsys.errors import InputError
from memsys.evaluation.benchmark import Benchmark, Selection
from memsys.evaluation.plan import benchmark_specs
from memsys.evaluation.samples import Sample
from memsys.files import write_atomically
from memsys.records import fresh_id


def write_submission(benchmark: Benchmark, samples: Sequence[Sample], out: Path) -> None:
    """Write one system's samples under `predictions/SYSTEM/`."""
    system = samples[0].system
    plain = re.sub(r"[^a-z0-9_]+", "-", system).strip("-")[:80]
    folder = out / "predictions" / (plain if plain == system else f"{plain}-{fresh_id(system)[:6]}")
    for name, rows in benchmark.submission(samples).items():
        write_atomically(folder / name, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


def score_submission(spec: str, path: Path, selection: Selection, context: Context) -> list[Sample]:
    (name, spec), *others = (specs := benchmark_specs(spec)).items()
    if others:
        raise InputError(f"A file holds the predictions for one benchmark. Name one of: {', '.join(specs)}.")
    if not path.is_file():
        raise InputError(f"No such predictions file: {path}")
    kind: Any = registry.find("benchmark", name).factory
    options = {**kind.submission_options(path), **registry.parse(spec)[1]}
    spec = f"{name}:{','.join(f'{key}={value}' for key, value in options.items())}"
    benchmark: Benchmark = context.build("benchmark", spec, selection)
    scores = benchmark.score_submission(path)
    return [
        Sample(name, path.name, probe.id, episode.user, probe.stage, scores[probe.id], 0, 0, 0.0, None)
        for episode in benchmark.episodes
        for probe in episode.probes
        if probe.id in scores
    ]
