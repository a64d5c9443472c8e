from collections.abc import Sequence

import numpy as np
from pydantic import NonNegativeFloat

from memsys import Context, Hit

from .bm25 import BM25
from .dense import Dense

_DEPTH = 1024  # The hits of each kind that are fused. Fixed, so that the order does not depend on k.


class Hybrid:
    """Dense and BM25 scores, each standardised, added with `keyword_weight` on BM25."""

    def __init__(
        self,
        context: Context,
        embedder: str = "auto",
        keyword_weight: NonNegativeFloat = 0.25,
        non_latin: str | None = None,
    ) -> None:
        self._dense = Dense(context, embedder, non_latin)
        self._keywords = BM25(context)
        self._keyword_weight = keyword_weight

    def index(self, texts: Sequence[str]) -> None:
        self._dense.index(texts)
        self._keywords.index(texts)

    def search(self, query: str, k: int) -> list[Hit]:
        # Scores rather than ranks: rank fusion would trust BM25's order even where no word matches.
        fused = _standardised(self._dense.search(query, _DEPTH))
        best = max(fused.values(), default=0.0)
        complete = self._keywords.with_every_word(query) if self._keyword_weight else set()
        for position, score in _standardised(self._keywords.search(query, _DEPTH)).items():
            # A text that has every word of the query comes first: embedders are poor at bare keywords.
            has_all = score > 0 and position in complete
            fused[position] = fused.get(position, 0.0) + self._keyword_weight * score + best * has_all
        hits = sorted(map(Hit._make, fused.items()), key=lambda hit: (-hit.score, hit.position))
        if k > len(hits) >= _DEPTH:
            hits += (
                Hit(hit.position, 0.0) for hit in self._dense.search(query, k) if hit.position not in fused
            )
        return hits[:k]


def _standardised(hits: Sequence[Hit]) -> dict[int, float]:
    """In standard deviations above the lowest score, which a text beyond the depth thereby gets."""
    if not hits:
        return {}
    positions, scores = zip(*hits, strict=True)
    return dict(
        zip(positions, ((np.array(scores) - min(scores)) / (np.std(scores) or 1.0)).tolist(), strict=True)
    )
