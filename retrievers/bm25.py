import hashlib
import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from memsys import Context, Hit
from memsys.io.keywords import VERSION, keywords, possible_names
from memsys.models.blocks import Block

_K1, _B = 1.5, 0.75
_POSSIBLE_NAME_WEIGHT = 0.5
_END = bytes(8)


class BM25:
    """Keyword search in any script, by Lucene's formula. Needs no model.

    The index is the hashes of each text's keywords, with a zero after each text. Unlike an inverted index, it
    can be joined from pieces, so a store keeps it and a new text does not make it start again.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._known: dict[str, bytes] = {}  # A growing pool is indexed again and again.
        self.index([])

    def index(self, texts: Sequence[str]) -> None:
        before, self._known = self._known, {}

        def build(some: Sequence[str]) -> Block:
            for text in some:
                self._known[text] = before.get(text) or b"".join([*map(_hashed, keywords(text)), _END])
            return Block(b"".join(self._known[text] for text in some))

        blocks = self._context._index_blocks(f"keywords {VERSION}", texts, build)
        self._words = np.frombuffer(b"".join(blocks), np.uint64)
        self._ends, self._size = np.flatnonzero(self._words == 0), len(texts)
        lengths = np.diff(self._ends, prepend=-1) - 1
        self._saturation = _K1 * (1 - _B + _B * lengths / (lengths.mean() if lengths.any() else 1))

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
        found = np.full(self._size, bool(words))
        for word in words:
            if found.any():
                found &= self._scores([word]) > 0
        return set(np.flatnonzero(found).tolist())

    def _scores(self, words: list[str]) -> NDArray[np.float32]:
        scores = np.zeros(self._size, np.float32)
        for word in words:
            places = np.flatnonzero(self._words == np.frombuffer(_hashed(word), np.uint64)[0])
            texts, counts = np.unique(np.searchsorted(self._ends, places), return_counts=True)
            idf = np.float32(math.log(1 + (self._size - len(texts) + 0.5) / (len(texts) + 0.5)))
            scores[texts] += (idf * (counts / (self._saturation[texts] + counts))).astype(np.float32)
        return scores


@lru_cache(maxsize=100_000)
def _hashed(word: str) -> bytes:
    return hashlib.blake2b(word.encode(), digest_size=8).digest()
