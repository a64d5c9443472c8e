"""A cross-encoder's opinion of the best chunks."""

from collections.abc import Sequence

import numpy as np

from memsys.context import Context
from memsys.io.text import stop_words, words
from memsys.models import defaults
from memsys.runtime import usage

from .index import Scores

_WEIGHT = 0.4  # Of a logit. It adds to the first score, which knows of speakers, times and sessions.
_ENGLISH_SHARE = 0.2  # About half of the words of English chat are stop words.


class Reranker:
    def __init__(self, context: Context, model: str) -> None:
        self._scorer = context.pair_scorer(model)
        self._reads_only_english = model == defaults.RERANKER

    def gains(self, query: str, texts: Sequence[str]) -> Scores:
        """None is negative, so the texts stay ahead of those that were not read."""
        if self._reads_only_english and not (_is_english(" ".join(texts)) and _may_be_english(query)):
            usage.count("not_english_so_not_reranked")
            return np.zeros(len(texts))
        logits = self._scorer.relevance(query, texts).astype(float)
        gains: Scores = _WEIGHT * (logits - logits.min())
        return gains


def _is_english(text: str) -> bool:
    found = words(text)
    return sum(word in stop_words() for word in found) >= _ENGLISH_SHARE * len(found)


def _may_be_english(query: str) -> bool:
    """A few keywords have no stop word to show their language."""
    return _is_english(query) or (query.isascii() and len(query.split()) <= 3)
