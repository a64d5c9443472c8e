from collections.abc import Sequence

import faiss
import numpy as np
import regex

from memsys import Context, Embedder, Hit
from memsys.models import defaults
from memsys.models.encoders import Vectors

_LATIN = regex.compile(r"\p{Latin}+")
_OTHER_LETTER = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)
_DATE = regex.compile(r" \(\d\d? \p{L}+ \d{4}\)", regex.REVERSE)  # As `searchable` appends it.


class Dense:
    """Exact cosine search with FAISS. `auto` picks the embedder by the query's script."""

    def __init__(self, context: Context, embedder: str = "auto", non_latin: str | None = None) -> None:
        names = (defaults.EMBEDDER, defaults.MULTILINGUAL_EMBEDDER) if embedder == "auto" else (embedder,) * 2
        self._for_latin, self._for_others = map(context.embedder, (names[0], non_latin or names[1]))
        self._texts: list[str] = []
        self._vectors: dict[str, tuple[Vectors, int]] = {}  # By embedder, with how many rows are filled.

    def index(self, texts: Sequence[str]) -> None:
        if list(texts[: len(self._texts)]) != self._texts:
            self._vectors.clear()  # Otherwise the texts have only grown, and `search` adds the new ones.
        self._texts = list(texts)

    def search(self, query: str, k: int) -> list[Hit]:
        if not self._texts or k < 1:
            return []
        embedder = self._for_latin if is_latin(query) else self._for_others
        vector = embedder.queries([query])
        passages = self._embedded(embedder, vector.shape[1])
        scores, positions = faiss.knn(vector, passages, min(k, len(passages)), faiss.METRIC_INNER_PRODUCT)
        hits = map(Hit, positions[0].tolist(), scores[0].tolist())
        return sorted(hits, key=lambda hit: (-hit.score, hit.position))

    def _embedded(self, embedder: Embedder, width: int) -> Vectors:
        """The matrix has room to spare, since copying it costs more than a search."""
        vectors, filled = self._vectors.get(embedder.name, (np.empty((0, width), np.float32), 0))
        if len(vectors) < len(self._texts):
            earlier, vectors = vectors, np.empty((len(self._texts) * 3 // 2, width), np.float32)
            vectors[:filled] = earlier[:filled]
        if filled < len(self._texts):
            embedder.write_passages(self._texts[filled:], undated, vectors[filled:])
        self._vectors[embedder.name] = vectors, len(self._texts)
        return vectors[: len(self._texts)]


def undated(text: str) -> str:
    """Dates are left to keyword search, so that words which recur on another day are embedded once."""
    return text[: date.start()] if (date := _DATE.match(text)) else text


def is_latin(text: str) -> bool:
    """Latin words against other letters: Chinese text full of English names is still Chinese."""
    return len(_LATIN.findall(text)) >= len(_OTHER_LETTER.findall(text))
