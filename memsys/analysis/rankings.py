"""Whether two metrics put groups, such as published runs, in the same order."""

from collections.abc import Iterator, Sequence

import numpy as np

from memsys.analysis.length_control import Vector
from memsys.analysis.resampling import Figure, interval
from memsys.logs.samples import Sample


def ranking_descriptions(metric: str, other: str) -> dict[str, str]:
    return {
        "tau": f"Kendall's tau: 1 if {metric} and {other} put the groups in the same order, -1 if reversed."
    }


def group_ranking(samples: Sequence[Sample], metric: str, other: str) -> Iterator[Figure]:
    """Kendall's tau-b between the groups' means of the two metrics, over the samples that have both."""
    from scipy.stats import kendalltau  # Slow to import.

    rows = []
    for sample in samples:
        found = {(s.metric, s.group): s.value for s in sample.scores if s.value is not None}
        both = [group for name, group in found if name == metric and (other, group) in found]
        rows += [(sample.user, group, found[metric, group], found[other, group]) for group in both]
    if not rows:
        return
    (users, by_user), (groups, by_group) = (
        np.unique([row[column] for row in rows], return_inverse=True) for column in (0, 1)
    )
    totals = np.zeros((len(users), len(groups), 3))
    np.add.at(totals, (by_user, by_group), [(first, second, 1) for *_, first, second in rows])

    def tau(counts: Vector) -> float | None:
        first, second, sizes = np.tensordot(counts, totals, 1).T
        seen = sizes > 0
        value = (
            kendalltau(first[seen] / sizes[seen], second[seen] / sizes[seen])[0] if seen.sum() > 1 else np.nan
        )
        return None if np.isnan(value) else float(value)

    if (value := tau(np.ones(len(users)))) is not None:
        yield "tau", "all", value, *interval(tau, value, len(users), (-1.0, 1.0))
