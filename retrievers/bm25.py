from collections.abc import Sequence
from typing import Any

import bm25s
import numpy as np

from memsys import Context, Hit, terms


class BM25:
    """Keyword search in any script. Needs no model."""

    def __init__(self, context: Context) -> None:
        self._size = 0
        self._index: Any = None

    def index(self, texts: Sequence[str]) -> None:
        documents = [list(terms(text)) for text in texts]
        self._size, self._index = len(texts), None
        if any(documents):
            self._index = bm25s.BM25()
            self._index.index(documents, show_progress=False)

    def search(self, query: str, k: int) -> list[Hit]:
        words = list(terms(query))
        scores = self._index.get_scores(words) if self._index and words else np.zeros(self._size)
        # Only those that can be among the best are sorted. Of equals, the earlier comes first.
        least = np.partition(scores, -k)[-k] if 0 < k < self._size else -np.inf
        candidates = np.concatenate([np.flatnonzero(scores > least), np.flatnonzero(scores == least)[:k]])
        best = candidates[np.argsort(-scores[candidates], kind="stable")[:k]]
        return list(map(Hit, best.tolist(), scores[best].tolist()))

    def with_every_word(self, query: str) -> set[int]:
        found = np.full(self._size, bool(self._index and terms(query)))
        for word in set(terms(query)):
            if found.any():
                found &= self._index.get_scores([word]) > 0
        return set(np.flatnonzero(found).tolist())
