"""What a backend spends on writing and on recalling, and how much it holds. The reader is no part of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

import numpy as np

from memsys.logs.samples import Sample


@dataclass(frozen=True)
class WorkCost:
    benchmark: str
    system: str
    work: Literal["writing", "recalling"]
    calls: int
    """Of the backend: one for each session that it takes in, or for each query."""
    model_calls: int
    tokens: int
    median_seconds: float
    p95_seconds: float
    items_held: float | None
    bytes_held: float | None
    """Of the memories' text. Both are means over the users, as each was last listed."""


def work_costs(samples: Sequence[Sample]) -> list[WorkCost]:
    """A system that has no backend, such as `none`, gets no rows."""
    grouped: dict[tuple[str, str], list[Sample]] = {}
    for sample in samples:
        grouped.setdefault((sample.benchmark, sample.system), []).append(sample)
    costs = []
    for (benchmark, system), own in grouped.items():
        sizes = {(one.seed, one.episode): one.held for one in own if one.held}.values()
        held = (
            (fmean(one.items for one in sizes), fmean(one.bytes for one in sizes)) if sizes else (None, None)
        )
        for work in ("writing", "recalling"):
            if calls := [call for one in own for call in (one.writes if work == "writing" else one.recalls)]:
                median, p95 = np.percentile([call.seconds for call in calls], [50, 95]).round(6).tolist()
                spent = sum(call.model_calls for call in calls), sum(call.tokens for call in calls)
                costs.append(WorkCost(benchmark, system, work, len(calls), *spent, median, p95, *held))
    return costs


def own_seconds(sample: Sample) -> float:
    return sum(call.seconds for call in (*sample.writes, *sample.recalls))
