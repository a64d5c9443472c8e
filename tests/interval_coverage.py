"""Simulates how often a mean's interval covers the truth. It prints the table of docs/statistics.md."""

from itertools import product
from typing import NamedTuple

import numpy as np

from memsys.analysis.korn_graubard import korn_graubard


class Cell(NamedTuple):
    users: int
    samples: int
    """Of a user, on average."""
    correlation: float
    """Between two binary scores of one user."""
    mean: float
    uneven: bool
    binary: bool


def cells(users, samples, correlations, means):
    grid = map(Cell._make, product(users, samples, correlations, means, (False, True), (False, True)))
    return [cell for cell in grid if cell.samples > 1 or not cell.uneven]


def coverage(cell, trials):
    """Users' true means follow a beta distribution, and uneven numbers of samples a geometric one."""
    random, shape = np.random.default_rng(0), (trials, cell.users)
    sizes = random.geometric(1 / cell.samples, shape) if cell.uneven else np.full(shape, cell.samples)
    truths = _beta(random, np.full(shape, cell.mean), cell.correlation)
    # A continuous score varies a third as much about its user's mean as a binary one.
    sums = random.binomial(sizes, truths) if cell.binary else sizes * _beta(random, truths, 1 / (3 * sizes))
    totals = sizes.sum(axis=1, keepdims=True)
    means = np.minimum(sums.sum(axis=1, keepdims=True) / totals, 1)
    low, high = korn_graubard(means[:, 0], (sums - means * sizes) / totals, sizes / totals, totals[:, 0])
    return float(np.mean((low <= cell.mean) & (cell.mean <= high)))


def _beta(random, mean, variance_share):
    """The variance is that share of mean * (1 - mean)."""
    concentration = 1 / variance_share - 1
    return random.beta(mean * concentration + 1e-9, (1 - mean) * concentration + 1e-9)


if __name__ == "__main__":
    rates = []
    for correlation in (0.01, 0.1, 0.3, 0.6):
        row = []
        for mean in (0.5, 0.3, 0.2, 0.1, 0.02):
            grid = cells([8, 12, 20, 50], [1, 4, 20, 150], [correlation], [mean])
            found = [coverage(cell, trials=4000) for cell in grid]
            rates += found
            row.append(f"{min(found):.1%}")
        print(f"| {correlation} | {' | '.join(row)} |")
    print(f"{sum(rate >= 0.93 for rate in rates)} of {len(rates)} settings reach 93%.")
