"""How many users it would take to tell two systems apart."""

from math import ceil, sqrt

from scipy.special import ndtri

from memsys.analysis.bootstrap import Estimate

TIE = 1e-9
"""Scores that differ by less differ only by rounding."""

_POWER = 0.8


def users_needed(estimate: Estimate, comparisons: int) -> int | None:
    """The users in all at which a paired t test has 80% power, if the gap and its spread are as observed.

    The level is Bonferroni's for that many comparisons. None unless the interval includes 0, and for a tie.
    """
    if estimate.low is None or estimate.high is None:
        return None
    if not estimate.low <= 0 <= estimate.high or abs(estimate.value) < TIE:
        return None
    critical = float(ndtri(1 - 0.025 / comparisons))
    wanted = (estimate.value / (critical + float(ndtri(_POWER)))) ** 2
    # With `growth` times the users, the variance is variance / growth + floor / growth**2.
    growth = (estimate.variance + sqrt(estimate.variance**2 + 4 * wanted * estimate.floor)) / (2 * wanted)
    # The last term is Guenther's correction, from the normal approximation to Student's t.
    return max(estimate.users + 1, ceil(estimate.users * growth + critical**2 / 2))
