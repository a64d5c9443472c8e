"""A rough English gloss of a passage, for a language model that reads nothing else."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import regex

from memsys.models.encoders import Embedder, Vectors
from memsys.text import WORD

from .arrays import read_arrays, write_arrays

FILE = "glossary.npz"

# The embedder puts particles, fragments and words that it does not know near the mean of all words.
_VAGUE = 0.7
_MIN_COSINE = 0.6
_CONTEXT = 0.2  # How much the passage as a whole counts in choosing among a word's neighbours.
_TOPIC_WORDS = 4
_TOPIC_STEP = 0.3
_LATIN = regex.compile(r"\p{Latin}")


def write_glossary(folder: Path, embedder: Embedder, english: Iterable[str]) -> None:
    words = sorted(english)
    write_arrays(folder / FILE, {"words": words, "vectors": embedder.queries(words).astype(np.float16)})


class Glossary:
    """Words are replaced by their nearest English ones in a multilingual embedder's space."""

    def __init__(self, folder: Path, embedder: Embedder) -> None:
        stored = read_arrays(folder / FILE)
        vectors = stored["vectors"].astype(np.float32)
        self._embedder = embedder
        self._english = set(stored["words"].tolist())
        self._mean = _unit(vectors.mean(axis=0))
        is_clear = vectors @ self._mean < _VAGUE
        self._words: list[str] = stored["words"][is_clear].tolist()
        self._vectors = vectors[is_clear]
        self._topics = self._centred(self._vectors)

    def english(self, text: str) -> str:
        """English text is given back as it is."""
        words = self._split(text)
        telling = [word.lower() for word in words if word.isalpha() and (len(word) > 2 or not word.isascii())]
        if 2 * sum(word in self._english for word in telling) >= len(telling):
            return text
        passage, *vectors = self._embedder.queries([text, *words])
        relevance = self._topics @ self._centred(passage)
        is_latin = 2 * sum(bool(_LATIN.match(word)) for word in telling) >= len(telling)
        found = []
        for position, (word, vector) in enumerate(zip(words, vectors, strict=True)):
            is_name = bool(_LATIN.match(word)) and (not is_latin or (position > 0 and word[0].isupper()))
            if is_name or word.isdigit():
                found.append(word)
            elif vector @ self._mean < _VAGUE:
                cosines = self._vectors @ vector
                if cosines[best := (cosines + _CONTEXT * relevance).argmax()] >= _MIN_COSINE:
                    found.append(self._words[best])
        return f"({', '.join(self._topic(passage))}) {' '.join(dict.fromkeys(found))}".strip()

    def _split(self, text: str) -> list[str]:
        """Where a script has no spaces, the embedder's tokens stand in for words."""
        words: list[str] = []
        for unspaced, word in WORD.findall(text):
            pieces = self._embedder.model.tokenizer.tokenize(unspaced) if unspaced else [word]
            words += filter(None, (piece.strip("▁") for piece in pieces))
        return words

    def _topic(self, passage: Vectors) -> list[str]:
        """Each next word is the nearest to what the earlier ones have left unsaid."""
        rest = self._centred(passage)
        chosen: list[int] = []
        for _ in range(_TOPIC_WORDS):
            cosines = self._topics @ rest
            cosines[chosen] = -np.inf
            chosen.append(best := int(cosines.argmax()))
            rest = rest - _TOPIC_STEP * cosines[best] * self._topics[best]
        return [self._words[row] for row in chosen]

    def _centred(self, vectors: Vectors) -> Vectors:
        return _unit(vectors - (vectors @ self._mean)[..., None] * self._mean)


def _unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scaled
