from collections.abc import Sequence
from typing import Any

import bm25s
import numpy as np

from memsys import Context, Hit
from memsys.io.keywords import keywords, possible_names

_POSSIBLE_NAME_WEIGHT = 0.5


class BM25:
    """Keyword search in any script. Needs no model."""

    def __init__(self, context: Context) -> None:
        self._size = 0
        self._index: Any = None
        self._keywords: dict[str, list[str]] = {}  # A growing pool is indexed again and again.

    def index(self, texts: Sequence[str]) -> None:
        self._keywords = {text: self._keywords.get(text) or keywords(text) for text in texts}
        documents = [self._keywords[text] for text in texts]
        self._size, self._index = len(texts), None
        if any(documents):
            self._index = bm25s.BM25()
            self._index.index(documents, show_progress=False)

    def search(self, query: str, k: int) -> list[Hit]:
        words = keywords(query)
        scores = self._scores(words)
        if names := possible_names(query):  # Most are no names, so they only order what the rest has found.
            scores = scores + _POSSIBLE_NAME_WEIGHT * self._scores(names) * (scores > 0 if words else 1)
        # Only those that can be among the best are sorted. Of equals, the earlier comes first.
        least = np.partition(scores, -k)[-k] if 0 < k < self._size else -np.inf
        candidates = np.concatenate([np.flatnonzero(scores > least), np.flatnonzero(scores == least)[:k]])
        best = candidates[np.argsort(-scores[candidates], kind="stable")[:k]]
        return list(map(Hit, best.tolist(), scores[best].tolist()))

    def with_every_word(self, query: str) -> set[int]:
        words = set(keywords(query))
        found = np.full(self._size, bool(self._index and words))
        for word in words:
            if found.any():
                found &= self._scores([word]) > 0
        return set(np.flatnonzero(found).tolist())

    def _scores(self, words: list[str]) -> Any:
        return self._index.get_scores(words) if self._index and words else np.zeros(self._size)
