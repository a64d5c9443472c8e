"""AlpacaEval 2's length-controlled win rate (arXiv 2404.04475): the rate if the lengths had been equal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

Vector = NDArray[np.float64]

_ANCHOR_WEIGHT = 0.2  # Of all anchors together, beside 1 for the candidate.
_RIDGE = 1e-3  # Keeps the fit finite where length alone tells wins from losses.
_STEPS = 100


@dataclass(frozen=True)
class Comparisons:
    """One system against the reference, a row for each scenario."""

    wins: Vector
    """From 0 to 1."""
    gaps: Vector
    """Its characters minus the reference's."""
    ease: Vector | None = None
    """The scenarios' "difficulty" terms, where they are known from other systems."""
    weights: Vector | None = None

    def features(self, is_candidate: bool) -> Vector:
        spread = self.gaps.std(ddof=1) if len(self.gaps) > 1 else 0.0
        zeros = np.zeros(len(self.gaps))
        length = np.tanh(self.gaps / spread) if spread else zeros
        return np.column_stack([length, zeros if self.ease is None else self.ease, zeros + is_candidate])

    def row_weights(self) -> Vector:
        return np.ones(len(self.wins)) if self.weights is None else self.weights


def length_controlled(candidate: Comparisons, anchors: Sequence[Comparisons] = ()) -> float:
    """Anchors are the reference itself, made verbose or concise. Only length sets them apart from it, so
    they steady the length term, and a candidate cannot profit from cutting its bad answers short."""
    features = candidate.features(is_candidate=True)
    coefficients = _fit(
        np.vstack([features, *(anchor.features(is_candidate=False) for anchor in anchors)]),
        np.concatenate([comparisons.wins for comparisons in (candidate, *anchors)]),
        np.concatenate(
            [candidate.row_weights(), *(a.row_weights() * _ANCHOR_WEIGHT / len(anchors) for a in anchors)]
        ),
    )
    return float(np.average(expit(features[:, 1:] @ coefficients[1:]), weights=candidate.row_weights()))


def _fit(features: Vector, labels: Vector, weights: Vector) -> Vector:
    """Logistic regression on soft labels, by Newton's method."""
    coefficients = np.zeros(features.shape[1])
    for _ in range(_STEPS):
        predicted = expit(features @ coefficients)
        gradient = features.T @ (weights * (labels - predicted)) - _RIDGE * coefficients
        curvature = (features.T * weights * predicted * (1 - predicted)) @ features
        step = np.linalg.solve(curvature + _RIDGE * np.eye(len(coefficients)), gradient)
        coefficients += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-7:
            break
    return coefficients
