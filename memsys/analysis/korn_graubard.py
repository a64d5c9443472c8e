"""Korn and Graubard's 95% interval for a mean between 0 and 1, from samples that are clustered by user."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, stdtrit

Array = NDArray[np.float64]

_NO_VARIANCE = 1e-20  # Rounding leaves less than this where all users score the same.


def korn_graubard(mean: Array, influence: Array, share: Array, samples: Array) -> tuple[Array, Array]:
    """The Clopper-Pearson interval at the effective sample size (Survey Methodology 24, 1998).

    The last axis of `influence` and `share` is two or more users: how far each moves the mean, and their
    share of its weight. Any axes before it are separate means, so that a simulation takes one call.
    """
    users = share.shape[-1]
    # The jackknife's variance and Kish's effective number of users keep the coverage where a few users
    # have most of the samples.
    variance = ((influence / (1 - share)) ** 2).sum(axis=-1) * (users - 1) / users
    effective_users = 1 / (share**2).sum(axis=-1)
    # Users who happen to score alike are no better evidence than independent samples would be.
    implied = mean * (1 - mean) / np.maximum(variance, _NO_VARIANCE)
    size = np.where((variance > _NO_VARIANCE) & (implied > 0), np.minimum(implied, samples), samples)
    size = size * (_t(samples) / _t(effective_users)) ** 2
    right, wrong = size * mean, size * (1 - mean)
    low = np.where(right > 0, betaincinv(right, wrong + 1, 0.025), 0.0)
    high = np.where(wrong > 0, betaincinv(right + 1, wrong, 0.975), 1.0)
    return low, high


def _t(count: Array) -> Array:
    quantile: Array = stdtrit(np.maximum(count - 1, 1), 0.975)
    return quantile
