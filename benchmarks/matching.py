"""Pairing gold items with predicted ones."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment


def f1(matched: int, gold: int, predicted: int) -> float:
    return 2 * matched / (gold + predicted) if matched else 0.0


def one_to_one(similarities: ArrayLike, threshold: float) -> dict[int, int]:
    """From rows to columns: as many pairs at the threshold or above as possible, and of those the closest."""
    matrix = np.asarray(similarities)
    close = matrix >= threshold
    # Similarities are at most 1, so all of them together weigh less than one more pair.
    rows, columns = linear_sum_assignment(close * (1 + matrix / (1 + len(matrix))), maximize=True)
    return {int(row): int(column) for row, column in zip(rows, columns, strict=True) if close[row, column]}
