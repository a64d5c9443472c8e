from collections.abc import Sequence
from typing import Any

import bm25s
import numpy as np

from memsys import Context, Hit
from memsys.text import terms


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
        return [Hit(int(i), float(scores[i])) for i in np.argsort(-scores, kind="stable")[:k]]
