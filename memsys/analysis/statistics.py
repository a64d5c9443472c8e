"""From samples to means with 95% intervals that treat a user, not a sample, as the independent unit."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy.special import stdtrit

from memsys.analysis.korn_graubard import korn_graubard
from memsys.logs.samples import Sample, Score, Stage

Observation = tuple[str, float]
"""A user and one of their values."""


@dataclass(frozen=True)
class Result:
    benchmark: str
    system: str
    metric: str
    group: str
    value: float | None
    low: float | None
    high: float | None
    n: int
    unscored: int
    stage: Stage
    judged: bool = False


def summarize(samples: Iterable[Sample]) -> list[Result]:
    cells: dict[tuple[str, str, Stage, str], dict[str, list[tuple[Sample, Score]]]] = {}
    for sample in samples:
        for score in sample.scores:
            groups = cells.setdefault((sample.benchmark, sample.system, sample.stage, score.metric), {})
            groups.setdefault(score.group, []).append((sample, score))
    results = []
    for (benchmark, system, stage, metric), groups in cells.items():
        slices = {"all": list(groups.values())} | {name: [rows] for name, rows in groups.items()}
        for group, strata in slices.items():
            value, low, high = _estimate(strata)
            rows = [row for stratum in strata for row in stratum]
            scored = {sample.id for sample, score in rows if score.value is not None}
            unscored = len({sample.id for sample, _ in rows} - scored)
            figures = value, low, high, len(scored), unscored
            results.append(Result(benchmark, system, metric, group, *figures, stage, rows[0][1].judged))
    return results


def overall_mean(samples: Iterable[Sample], metric: str) -> float:
    """The value that `summarize` gives one system's metric for `all`. A sample must have a score in it."""
    groups: dict[str, list[tuple[Sample, Score]]] = {}
    for sample in samples:
        for score in sample.scores:
            if score.metric == metric and score.value is not None:
                groups.setdefault(score.group, []).append((sample, score))
    strata = [groups["all"]] if "all" in groups else groups.values()
    return user_effects(list(map(_observations, strata)))[0]


def _estimate(strata: Sequence[Sequence[tuple[Sample, Score]]]) -> Sequence[float | None]:
    if not (scored := list(filter(None, map(_observations, strata)))):
        return [None] * 3
    top, bottom = strata[0][0][1].top, strata[0][0][1].bottom
    if top is None:
        return _unbounded_interval(scored)
    shifted = [[(user, value - bottom) for user, value in stratum] for stratum in scored]
    return [bottom + figure for figure in mean_interval(shifted, top - bottom)]


def _unbounded_interval(strata: Sequence[Sequence[Observation]]) -> Sequence[float | None]:
    """Student's t over users. One user gives no interval."""
    mean, influence, _ = user_effects(strata)
    if (users := len(influence)) < 2:
        return mean, None, None
    error = (sum(effect**2 for effect in influence.values()) * users / (users - 1)) ** 0.5
    margin = float(stdtrit(users - 1, 0.975)) * error
    return mean, mean - margin, mean + margin


def _observations(rows: Sequence[tuple[Sample, Score]]) -> list[Observation]:
    """A question that recurs under several seeds weighs as much as one that does not."""
    by_id: dict[tuple[str, str], dict[int, list[float]]] = {}
    for sample, score in rows:
        if score.value is not None:
            by_id.setdefault((sample.user, sample.id), {}).setdefault(sample.seed, []).append(score.value)
    return [
        (user, fmean(repeats))
        for (user, _), by_seed in by_id.items()
        for repeats in zip(*by_seed.values(), strict=False)
    ]


def user_effects(strata: Sequence[Sequence[Observation]]) -> tuple[float, dict[str, float], dict[str, float]]:
    """The mean of the strata's means, how far each user moves it, and each user's share of its weight."""
    means = [fmean(value for _, value in stratum) for stratum in strata]
    influence: dict[str, float] = defaultdict(float)
    share: dict[str, float] = defaultdict(float)
    for stratum, centre in zip(strata, means, strict=True):
        weight = 1 / len(stratum) / len(strata)
        for user, value in stratum:
            influence[user] += (value - centre) * weight
            share[user] += weight
    return fmean(means), influence, share


def mean_interval(strata: Sequence[Sequence[Observation]], top: float = 1.0) -> tuple[float, float, float]:
    """The mean of the strata's means, and its interval. One user gives the whole range."""
    mean, influence, share = user_effects(strata)
    if len(influence) < 2:
        return mean, 0.0, top
    # Kish's effective size, because a sample of a small stratum weighs more than one of a large stratum.
    samples = len(strata) ** 2 / sum(1 / len(stratum) for stratum in strata)
    low, high = korn_graubard(
        np.clip(mean / top, 0.0, 1.0),
        np.array([*influence.values()]) / top,
        np.array([*share.values()]),
        np.array(samples),
    )
    return mean, min(mean, float(low) * top), max(mean, float(high) * top)
