from collections.abc import Sequence

import numpy as np
from pydantic import NonNegativeFloat

from memsys import Context, Hit

from .bm25 import BM25
from .dense import Dense

_DEPTH = 1000


class Hybrid:
    """Dense and BM25 scores, each standardised, added with `keyword_weight` on BM25."""

    def __init__(
        self, context: Context, embedder: str = "auto", keyword_weight: NonNegativeFloat = 0.25
    ) -> None:
        self._weighted: list[tuple[Dense | BM25, float]] = [
            (Dense(context, embedder), 1.0),
            (BM25(context), keyword_weight),
        ]

    def index(self, texts: Sequence[str]) -> None:
        for retriever, _ in self._weighted:
            retriever.index(texts)

    def search(self, query: str, k: int) -> list[Hit]:
        # Scores rather than ranks: rank fusion would trust BM25's order even where no word matches.
        fused: dict[int, float] = {}
        for retriever, weight in self._weighted:
            if hits := retriever.search(query, max(k, _DEPTH)):
                scores = np.array([hit.score for hit in hits])
                # Measured from the lowest score, which a text beyond the depth thereby gets.
                standardised = weight * (scores - scores.min()) / (scores.std() or 1.0)
                for hit, score in zip(hits, standardised.tolist(), strict=True):
                    fused[hit.position] = fused.get(hit.position, 0.0) + score
        return sorted(map(Hit._make, fused.items()), key=lambda hit: (-hit.score, hit.position))[:k]
