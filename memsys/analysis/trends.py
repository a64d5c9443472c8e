"""How a score moves over sessions, and how two scores move together."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from statistics import correlation, fmean
from typing import NamedTuple

import numpy as np

from memsys.analysis.differences import sample_value
from memsys.analysis.length_control import Vector
from memsys.analysis.resampling import Figure, Statistic, interval
from memsys.logs.samples import Sample

_MIN_POINTS = 3
_FLAT = 1e-9


class Trend(NamedTuple):
    improvement_rate: float
    """The least-squares slope, in points a session."""
    normalised_rate: float | None
    """The slope over the curve's range. Undefined for a flat curve, like `r_squared`."""
    r_squared: float | None


def trend_descriptions(metric: str, axis: str) -> dict[str, str]:
    return {
        "improvement_rate": f"The slope of a line fitted to {metric}: its change for each {axis}.",
        "normalised_rate": f"That slope, divided by the gap between the best and the worst {axis}.",
        "r_squared": f"How well a straight line fits {metric} by {axis}, from 0 to 1.",
    }


def trend(sessions: Vector, curve: Vector) -> Trend | None:
    if len(curve) < _MIN_POINTS:
        return None
    if np.ptp(curve) < _FLAT:
        return Trend(0.0, None, None)
    x, y = sessions - sessions.mean(), curve - curve.mean()
    slope = float(x @ y / (x @ x))
    return Trend(slope, slope / float(np.ptp(curve)), min(1.0, float(slope * (x @ y) / (y @ y))))


def session_trend(samples: Sequence[Sample], metric: str, axis: Mapping[str, float]) -> Iterator[Figure]:
    """The fit to the mean of the users' curves. `axis` has the session of each group."""
    scored = [
        (sample.user, axis[score.group], score)
        for sample in samples
        for score in sample.scores
        if score.metric == metric and score.group in axis and score.value is not None
    ]
    if not scored:
        return
    users, rows = np.unique([user for user, _, _ in scored], return_inverse=True)
    sessions, columns = np.unique([session for _, session, _ in scored], return_inverse=True)
    sums, sizes = np.zeros((2, len(users), len(sessions)))
    np.add.at(sums, (rows, columns), np.array([score.value for *_, score in scored], dtype=float))
    np.add.at(sizes, (rows, columns), 1)

    def statistic(name: str, counts: Vector) -> float | None:
        seen = counts @ sizes > 0
        fitted = trend(sessions[seen], (counts @ sums)[seen] / (counts @ sizes)[seen])
        return getattr(fitted, name) if fitted else None

    steepest = ((scored[0][2].top or 1.0) - scored[0][2].bottom) / 2  # Over three sessions.
    for name, limits in zip(Trend._fields, [(-steepest, steepest), (-0.5, 0.5), (0.0, 1.0)], strict=True):
        yield from _estimate(name, "all", partial(statistic, name), len(users), limits)


def user_correlation_descriptions(metric: str, other: str) -> dict[str, str]:
    return {f"correlation_with_{other}": f"Pearson's correlation between the users' {metric} and {other}."}


def user_correlation(samples: Sequence[Sample], metric: str, other: str) -> Iterator[Figure]:
    """Pearson's r between the users' means of two metrics."""
    first, second = (_user_means(samples, name) for name in (metric, other))
    users = sorted(first.keys() & second.keys())
    pairs = np.array([(number, first[user], second[user]) for number, user in enumerate(users)])
    if len(users) >= _MIN_POINTS:
        statistic = partial(_mean_correlation, [pairs], False)
        yield from _estimate(f"correlation_with_{other}", "all", statistic, len(users), (-1.0, 1.0))


def sample_correlation_descriptions(metric: str, other: str) -> dict[str, str]:
    return {
        "pearson": f"Pearson's correlation between {metric} and {other}, from -1 to 1.",
        "spearman": f"Spearman's rank correlation between {metric} and {other}, from -1 to 1.",
    }


def sample_correlation(samples: Sequence[Sample], metric: str, other: str) -> Iterator[Figure]:
    """Pearson's and Spearman's within each group, and their means over the groups."""
    users: dict[str, int] = {}
    rows: dict[str, list[tuple[int, float, float]]] = {}
    for sample in samples:
        found = {(s.metric, s.group): s.value for s in sample.scores if s.value is not None}
        for (name, group), value in found.items():
            if name == metric and (other, group) in found:
                user = users.setdefault(sample.user, len(users))
                rows.setdefault(group, []).append((user, value, found[other, group]))
    groups = {group: [np.array(table)] for group, table in rows.items()}
    for name in ("pearson", "spearman") if groups else ():
        for group, tables in ({"all": [table for [table] in groups.values()]} | groups).items():
            statistic = partial(_mean_correlation, tables, name == "spearman")
            yield from _estimate(name, group, statistic, len(users), (-1.0, 1.0))


def _mean_correlation(tables: Sequence[Vector], by_rank: bool, counts: Vector) -> float | None:
    """A table's columns are the user's number and the two values."""
    from scipy.stats import rankdata  # Slow to import.

    found = []
    for table in tables:
        pairs = np.repeat(table[:, 1:], counts[table[:, 0].astype(int)].astype(int), axis=0)
        if len(pairs) < _MIN_POINTS or np.ptp(pairs, axis=0).min() < _FLAT:
            return None
        found.append(correlation(*(rankdata(pairs, axis=0) if by_rank else pairs).T.tolist()))
    return fmean(found)


def _user_means(samples: Sequence[Sample], metric: str) -> dict[str, float]:
    by_user: dict[str, list[float]] = {}
    for sample in samples:
        if (value := sample_value(sample, metric)) is not None:
            by_user.setdefault(sample.user, []).append(value)
    return {user: fmean(values) for user, values in by_user.items()}


def _estimate(
    name: str, group: str, statistic: Statistic, users: int, limits: tuple[float, float]
) -> Iterator[Figure]:
    if (value := statistic(np.ones(users))) is not None:
        yield name, group, value, *interval(statistic, value, users, limits)
