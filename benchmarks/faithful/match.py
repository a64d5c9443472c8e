"""Exact checks of numbers, names and subjects, and an entailment model for the rest."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memsys import Context

from ..matching import MATCHER, MIN_COSINE, f1, one_to_one
from . import names, numbers, subjects

# The model and its thresholds are part of the metric's definition, so they are not settings.
_ENTAILMENT_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
_MAX_CONTRADICTION = 0.8
_MIN_ENTAILMENT = 0.5
_MIN_SUBJECT_ENTAILMENT = 0.9

Pair = tuple[str, str]

FAITHFUL_F1 = (
    "F1 between the stored and the gold memories, where two match if they are similar in meaning and agree "
    "in numbers, names, subject and negation."
)


class FaithfulMatcher:
    """Two texts match if they do for `semantic_f1`, and do not differ in fact."""

    def __init__(self, context: Context) -> None:
        self.embedder = context.embedder(MATCHER)
        self._entailment = context.pair_scorer(_ENTAILMENT_MODEL)

    def similarity(self, first: Sequence[str], second: Sequence[str]) -> NDArray[np.float32]:
        """Cosines, with a row for each of `first`, and 0 for each pair that is no match."""
        cosines = self.embedder.similarity(first, second)
        matches = cosines >= MIN_COSINE
        close = [(first[row], second[column]) for row, column in np.argwhere(matches)]
        matches[matches.nonzero()] = self.agree(close)
        return cosines * matches

    def pairing(self, gold: Sequence[str], predicted: Sequence[str]) -> dict[int, int]:
        """The largest one-to-one matching, from positions in `gold` to positions in `predicted`."""
        return one_to_one(self.similarity(gold, predicted), MIN_COSINE)

    def agree(self, pairs: Sequence[Pair]) -> list[bool]:
        """For each pair, whether it is free of differences in a number, name, subject or negation."""
        agreed = {pair for pair in pairs if pair[0].casefold().split() == pair[1].casefold().split()}
        undecided = {pair: read for pair in pairs if pair not in agreed and (read := _as_sentences(*pair))}
        if both_ways := [way for one, other in undecided.values() for way in ((one, other), (other, one))]:
            contradictions = self._entailment.probabilities(both_ways, "contradiction").reshape(-1, 2)
            entailments = self._entailment.probabilities(both_ways, "entailment").reshape(-1, 2)
            for pair, contradicts, entails in zip(undecided, contradictions, entailments, strict=True):
                if max(contradicts) < _MAX_CONTRADICTION and _has_same_people(*pair, *entails):
                    agreed.add(pair)
        return [pair in agreed for pair in pairs]


def faithful_f1(matcher: FaithfulMatcher, gold: Sequence[str], predicted: Sequence[str]) -> float:
    return f1(len(matcher.pairing(gold, predicted)), len(gold), len(predicted))


def _as_sentences(first: str, second: str) -> Pair | None:
    """The pair as the entailment model should read it, or None if an exact check rejects it."""
    if names.are_swapped(first, second) or subjects.are_swapped(first, second):
        return None
    texts = numbers.reconcile(first, second)
    return texts and (subjects.as_sentence(texts[0]), subjects.as_sentence(texts[1]))


def _has_same_people(first: str, second: str, first_entails: float, second_entails: float) -> bool:
    """Other words stand for the same person only if entailment shows it.

    For a subject the direction matters. The model may find that "My sister is ill" entails "I am ill", but
    seldom the reverse, whereas "I am married to Ben" does entail "My husband is Ben".
    """
    if second_entails < _MIN_SUBJECT_ENTAILMENT and subjects.is_about_another(first, second):
        return False
    if first_entails < _MIN_SUBJECT_ENTAILMENT and subjects.is_about_another(second, first):
        return False
    return max(first_entails, second_entails) >= _MIN_ENTAILMENT or not subjects.differ(first, second)
