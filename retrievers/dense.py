from collections.abc import Sequence
from typing import Any

import faiss
import regex

from memsys import Context, Hit
from memsys.models import defaults

_LATIN = regex.compile(r"\p{Latin}+")
_OTHER_LETTER = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)
_DATE = regex.compile(r" \(\d\d? \p{L}+ \d{4}\)$")  # As `searchable` appends it.


class Dense:
    """Cosine search in an exact FAISS index. `auto` picks the embedder by the query's script."""

    def __init__(self, context: Context, embedder: str = "auto", non_latin: str | None = None) -> None:
        names = (defaults.EMBEDDER, defaults.MULTILINGUAL_EMBEDDER) if embedder == "auto" else (embedder,) * 2
        self._for_latin, self._for_others = map(context.embedder, (names[0], non_latin or names[1]))
        self._texts: list[str] = []
        self._indexes: dict[str, Any] = {}

    def index(self, texts: Sequence[str]) -> None:
        if list(texts[: len(self._texts)]) != self._texts:
            self._indexes.clear()  # Otherwise the texts have only grown, and `search` adds the new ones.
        self._texts = list(texts)

    def search(self, query: str, k: int) -> list[Hit]:
        if not self._texts or k < 1:
            return []
        embedder = self._for_latin if is_latin(query) else self._for_others
        vector = embedder.queries([query])
        index = self._indexes.setdefault(embedder.name, faiss.IndexFlatIP(vector.shape[1]))
        if unindexed := self._texts[index.ntotal :]:
            for block in embedder.passage_blocks(list(map(undated, unindexed))):
                index.add(block.reshape(-1, index.d))
        scores, positions = index.search(vector, min(k, index.ntotal))
        hits = map(Hit, positions[0].tolist(), scores[0].tolist())
        return sorted(hits, key=lambda hit: (-hit.score, hit.position))


def undated(text: str) -> str:
    """Dates are left to keyword search, so that words which recur on another day are embedded once."""
    return str(_DATE.sub("", text))


def is_latin(text: str) -> bool:
    """Latin words against other letters: Chinese text full of English names is still Chinese."""
    return len(_LATIN.findall(text)) >= len(_OTHER_LETTER.findall(text))
