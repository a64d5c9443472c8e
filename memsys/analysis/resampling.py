"""A bootstrap interval over users for any statistic."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

from memsys.analysis.bootstrap import MIN_USERS

Statistic = Callable[[NDArray[np.float64]], float | None]
"""From how often each user counts to a value, or to None where it is undefined."""
Figure = tuple[str, str, float, float, float]
"""A metric, a group, a value and its interval."""

_DRAWS = 1000


def interval(
    statistic: Statistic, value: float, users: int, limits: tuple[float, float]
) -> tuple[float, float]:
    """The percentile interval around `value`, widened as Student's t widens the normal one. With too few
    users to resample, it is the statistic's whole range."""
    if users < MIN_USERS:
        return limits
    counts = np.random.default_rng(0).multinomial(users, [1 / users] * users, _DRAWS).astype(float)
    drawn = [found for found in map(statistic, counts) if found is not None]
    if len(drawn) < _DRAWS / 2:
        return limits
    tail = ndtr(stdtrit(users - 1, 0.025) * (users / (users - 1)) ** 0.5)
    low, high = np.quantile(drawn, [tail, 1 - tail]).tolist()
    return min(low, value), max(high, value)
