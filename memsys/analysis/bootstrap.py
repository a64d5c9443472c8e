"""Simultaneous 95% intervals for several paired differences, by a bootstrap over users."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from memsys.analysis.statistics import Observation, user_effects

MIN_USERS = 6
"""With fewer, chance alone puts one system ahead for every user more often than one time in twenty."""

_DRAWS = 2000

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None
    high: float | None
    """None with fewer than `MIN_USERS`."""
    users: int
    variance: float
    """The jackknife's. 0 with fewer than `MIN_USERS`."""
    floor: float
    """What the interval adds to that variance, so that it stays open."""


def simultaneous(family: Sequence[Sequence[Sequence[Observation]]], top: float = 1.0) -> list[Estimate]:
    """For each member's strata of differences, the mean of their means. All intervals hold at once.

    This is a cluster bootstrap-t. Each draw resamples whole users, the same ones for all members, and
    records the largest |t| in the family. Its 95th percentile sets every width.
    """
    users = sorted({user for strata in family for stratum in strata for user, _ in stratum})
    residuals, shares = np.zeros((2, len(users), len(family)))
    means = []
    for member, strata in enumerate(family):
        mean, influence, share = user_effects(strata)
        means.append(mean)
        residuals[:, member] = [influence.get(user, 0.0) for user in users]
        shares[:, member] = [share.get(user, 0.0) for user in users]
    counts = np.count_nonzero(shares, axis=0)
    enough = counts >= MIN_USERS
    # Systems that never disagreed still might: half a sample more each way keeps the interval open.
    floors = np.array([top / sum(map(len, strata)) for strata in family]) ** 2
    variances, margins = np.zeros((2, len(family)))
    if enough.any():
        variances[enough], margins[enough] = _variances_and_margins(
            residuals[:, enough], shares[:, enough], floors[enough]
        )
    return [
        Estimate(mean, max(-top, mean - margin), min(top, mean + margin), count, variance, floor)
        if count >= MIN_USERS
        else Estimate(mean, None, None, count, variance, floor)
        for mean, margin, count, variance, floor in zip(
            means, margins.tolist(), counts.tolist(), variances.tolist(), floors.tolist(), strict=True
        )
    ]


def _variances_and_margins(residuals: Matrix, shares: Matrix, floors: Matrix) -> tuple[Matrix, Matrix]:
    """Rows are users, and columns the family's members."""
    counts = np.count_nonzero(shares, axis=0)
    # The jackknife's variance, which stays honest when one user has far more samples than the others.
    inflation = (counts - 1) / counts / (1 - shares) ** 2
    variances = (inflation * residuals**2).sum(axis=0)
    drawn = _draws(len(residuals))
    totals = np.maximum(drawn @ shares, 1e-9)
    shifts = drawn @ residuals / totals
    # The sum over the drawn users of inflation * (residual - share * shift) ** 2, multiplied out.
    squares = (
        drawn @ (inflation * residuals**2)
        - 2 * shifts * (drawn @ (inflation * residuals * shares))
        + shifts**2 * (drawn @ (inflation * shares**2))
    )
    largest = np.abs(shifts / np.sqrt(squares / totals**2 + floors)).max(axis=1)
    critical = np.maximum(np.quantile(largest, 0.95), stdtrit(counts - 1, 0.975))
    return variances, critical * np.sqrt(variances + floors)


@lru_cache(maxsize=1)
def _draws(users: int) -> Matrix:
    """How often each user is in each draw. A run's stages mostly have the same users, so it is kept."""
    return np.random.default_rng(0).multinomial(users, [1 / users] * users, _DRAWS).astype(float)
