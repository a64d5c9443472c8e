from collections.abc import Sequence
from typing import Any

import faiss
import regex

from memsys import Context, Hit
from memsys.models import defaults

_LATIN = regex.compile(r"\p{Latin}+")
_OTHER_LETTER = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)


class Dense:
    """Cosine search in an exact FAISS index. `auto` picks the embedder by the query's script."""

    def __init__(self, context: Context, embedder: str = "auto") -> None:
        self._context = context
        self._embedder = embedder
        self._texts: list[str] = []
        self._indexes: dict[str, Any] = {}

    def index(self, texts: Sequence[str]) -> None:
        if list(texts[: len(self._texts)]) != self._texts:
            self._indexes.clear()  # Otherwise the texts have only grown, and `search` adds the new ones.
        self._texts = list(texts)

    def search(self, query: str, k: int) -> list[Hit]:
        if not self._texts or k < 1:
            return []
        embedder = self._context.embedder(self._embedder_for(query))
        vector = embedder.queries([query])
        index = self._indexes.setdefault(embedder.name, faiss.IndexFlatIP(vector.shape[1]))
        if unindexed := self._texts[index.ntotal :]:
            index.add(embedder.passages(unindexed))
        scores, positions = index.search(vector, min(k, index.ntotal))
        hits = map(Hit, positions[0].tolist(), scores[0].tolist())
        return sorted(hits, key=lambda hit: (-hit.score, hit.position))

    def _embedder_for(self, query: str) -> str:
        if self._embedder != "auto":
            return self._embedder
        # Latin words against other letters: Chinese text full of English names is still Chinese.
        is_latin = len(_LATIN.findall(query)) >= len(_OTHER_LETTER.findall(query))
        return defaults.EMBEDDER if is_latin else defaults.MULTILINGUAL_EMBEDDER
