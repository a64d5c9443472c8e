"""Raw and length-controlled win rates against a reference, with bootstrap intervals."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from memsys.analysis.differences import sample_value
from memsys.analysis.length_control import Comparisons, Vector, length_controlled
from memsys.analysis.resampling import Figure, interval
from memsys.logs.samples import Sample

RAW, CONTROLLED, GAP = "win_rate", "lc_win_rate", "length_gap"
WIN_RATE_DESCRIPTIONS = {
    RAW: "How often the judge prefers this system's conversation to the reference's. 0.5 is a draw.",
    CONTROLLED: "The win rate that is estimated for replies as long as the reference's (length-controlled).",
    GAP: "How many more characters this system wrote in a conversation than the reference did.",
}

_ONE_SIDED = 0.9


@dataclass(frozen=True)
class _Rows:
    comparisons: Comparisons
    users: list[int]

    def counted(self, counts: Vector) -> Comparisons:
        return replace(self.comparisons, weights=counts[self.users])


def win_rates(
    samples: Sequence[Sample], anchors: Sequence[Sequence[Sample]], is_reference: bool = False
) -> Iterator[Figure]:
    names = dict.fromkeys(sample.user for sample in samples if sample_value(sample, RAW) is not None)
    if not (users := {name: number for number, name in enumerate(names)}):
        return
    candidate = _rows(samples, users)
    steadying = [rows for anchor in anchors if (rows := _rows(anchor, users)).users]

    def raw(comparisons: Comparisons, counts: Vector) -> float:
        return float(np.average(comparisons.wins, weights=comparisons.weights))

    def controlled(comparisons: Comparisons, counts: Vector) -> float:
        return length_controlled(comparisons, [rows.counted(counts) for rows in steadying])

    for metric, rate in ((RAW, raw), (CONTROLLED, controlled)):
        value = rate(candidate.comparisons, np.ones(len(users)))
        drawn = partial(_with_doubt, rate, candidate, np.random.default_rng(0))
        low, high = (value, value) if is_reference else interval(drawn, value, len(users), (0.0, 1.0))
        yield metric, "all", value, low, high


def _with_doubt(
    rate: Callable[[Comparisons, Vector], float], rows: _Rows, random: np.random.Generator, counts: Vector
) -> float:
    """A system that won every scenario so far could still lose one. So each draw has about one win
    and one loss more, as in Laplace's rule."""
    comparisons = rows.counted(counts)
    weights = np.append(comparisons.row_weights(), random.exponential(size=2))
    return rate(
        Comparisons(
            np.append(comparisons.wins, [0, 1]), np.append(comparisons.gaps, [0, 0]), weights=weights
        ),
        counts,
    )


def _rows(samples: Sequence[Sample], users: Mapping[str, int]) -> _Rows:
    scored = [s for s in samples if s.user in users and sample_value(s, RAW) is not None]
    wins = np.array([sample_value(sample, RAW) for sample in scored], dtype=float)
    # A failed conversation has no gap, so that its shortness does not excuse its loss.
    gaps = np.array([sample_value(sample, GAP) or 0.0 for sample in scored])
    return _Rows(Comparisons(wins, gaps), [users[sample.user] for sample in scored])


def extrapolation(system: str, samples: Sequence[Sample]) -> str | None:
    """A warning, if there are hardly any conversations on one side of equal length."""
    gaps = [gap for sample in samples if (gap := sample_value(sample, GAP))]
    longer = sum(gap > 0 for gap in gaps)
    if not gaps or max(longer, len(gaps) - longer) < _ONE_SIDED * len(gaps):
        return None
    side = "longer" if 2 * longer > len(gaps) else "shorter"
    return f"{system} is nearly always {side} than the reference, so its {CONTROLLED} is an extrapolation."
