"""Pairing gold items with predicted ones, and the metrics that pair them by meaning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from memsys import Embedder

MATCHER = "sentence-transformers/all-MiniLM-L6-v2"  # Part of the metrics' definition, so not a setting.
MIN_COSINE = 0.6
SEMANTIC_F1 = (
    "F1 between the stored and the gold memories, where two match if their embeddings are similar. It does "
    "not notice a wrong number, name or negation."
)


class Wanted(NamedTuple):
    """An item of the gold state after an update."""

    action: str
    value: str
    stale: str | None = None
    """What it modifies."""


def f1(matched: int, gold: int, predicted: int) -> float:
    return 2 * matched / (gold + predicted) if matched else 0.0


def one_to_one(similarities: ArrayLike, threshold: float) -> dict[int, int]:
    """From rows to columns: as many pairs at the threshold or above as possible, and of those the closest."""
    matrix = np.asarray(similarities)
    close = matrix >= threshold
    # Similarities are at most 1, so all of them together weigh less than one more pair.
    rows, columns = linear_sum_assignment(close * (1 + matrix / (1 + len(matrix))), maximize=True)
    return {int(row): int(column) for row, column in zip(rows, columns, strict=True) if close[row, column]}


def semantic_f1(embedder: Embedder, gold: Sequence[str], predicted: Sequence[str]) -> float:
    return f1(len(one_to_one(embedder.similarity(gold, predicted), MIN_COSINE)), len(gold), len(predicted))


def action_accuracy(
    embedder: Embedder, gold: Sequence[Wanted], final: Sequence[str]
) -> list[tuple[str, float]]:
    """For each gold item, the action that it needed and the credit that the final state earns for it."""
    cosines = embedder.similarity([item.value for item in gold], final)
    matching = one_to_one(cosines, MIN_COSINE)
    # An item that stands for some gold item is not the old one, however like it it is.
    unmatched = [column for column in range(len(final)) if column not in matching.values()]
    credit = min(1.0, len(gold) / len(final)) if final else 0.0  # Keeping everything is not updating.
    outcomes = []
    for row, item in enumerate(gold):
        right = row in matching
        if right and item.stale is not None:
            to_stale = embedder.similarity([item.stale], final)[0]
            is_nearer = cosines[row, matching[row]] > to_stale[matching[row]]
            right = bool(is_nearer) and not (to_stale[unmatched] >= MIN_COSINE).any()
        outcomes.append((item.action, credit * right))
    return outcomes
