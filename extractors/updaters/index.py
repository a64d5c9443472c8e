"""Finds the held memories that a new one may concern, in a time that hardly grows with their number."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from memsys import Context, Embedder, Memory
from memsys.backends.held import Held
from memsys.models import defaults
from memsys.models.encoders import Vectors
from memsys.statements.claims import Claim, all_words, claims_of
from memsys.statements.languages.detection import language_of
from memsys.statements.languages.english import ENGLISH

_LATEST = 24  # Of the memories that share a word. A word that more of them have tells little.


class Index:
    def __init__(self, context: Context, embedder: str) -> None:
        self._english = _Vectors(context.embedder(embedder))
        # An embedder that the user has named is theirs for every language.
        is_default = embedder == defaults.SMALL_EMBEDDER
        self._others = (
            _Vectors(context.embedder(defaults.MULTILINGUAL_EMBEDDER)) if is_default else self._english
        )
        self._start(Held())

    def _start(self, held: Held) -> None:
        self._held, self._read = held, 0
        self.claims: dict[str, tuple[Claim, ...]] = {}
        self._by_key: dict[tuple[str | None, str], list[str]] = defaultdict(list)
        self._english.clear()
        self._others.clear()

    def follow(self, held: Held) -> None:
        """Take in what has been added since the last call."""
        if held is not self._held:
            self._start(held)
        for memory in held.added[self._read :]:
            self.claims[memory.id] = claims = claims_of(memory.value)
            for key in _keys(memory, claims):
                self._by_key[memory.speaker, key].append(memory.id)
        self._read = len(held.added)

    def same_text(self, new: Memory) -> Memory | None:
        return next(iter(self._current(new.speaker, _text_key(new))), None)

    def related(self, new: Memory) -> list[Memory]:
        """The speaker's memories that share a word or an attribute with it, those that share most first."""
        keys = sorted(_keys(new, claims_of(new.value)))
        shared = Counter(old.id for key in keys for old in self._current(new.speaker, key))
        return [self._held.current[key] for key, _ in shared.most_common()]

    def nearest(self, text: str, speaker: str | None, most: int = 3) -> list[tuple[Memory, float]]:
        """The speaker's most similar memories, with their cosines."""
        vectors = self._vectors(text)
        cosines = vectors.cosines(text, [memory.value for memory in self._held.added[vectors.size :]])
        found = (
            (self._held.current.get(self._held.added[n].id), float(cosines[n])) for n in _best_first(cosines)
        )
        return list(islice(((old, cosine) for old, cosine in found if old and old.speaker == speaker), most))

    def similarity(self, one: str, other: str) -> float:
        return float(self._vectors(one).embedder.similarity([one], [other])[0, 0])

    def _vectors(self, text: str) -> "_Vectors":
        return self._english if language_of(text) is ENGLISH else self._others

    def _current(self, speaker: str | None, key: str) -> list[Memory]:
        ids, found = self._by_key.get((speaker, key), []), []
        for position in reversed(range(len(ids))):
            if memory := self._held.current.get(ids[position]):
                found.append(memory)
                if len(found) == _LATEST:
                    break
            else:
                del ids[position]
        return found


def _text_key(memory: Memory) -> str:
    return f"text {' '.join(memory.value.casefold().split()).rstrip('.!。')}"


def _keys(memory: Memory, claims: Sequence[Claim]) -> set[str]:
    attributes = {f"attribute {name}" for claim in claims for name in (*claim.values, *claim.mentions)}
    return {_text_key(memory), *all_words(claims), *attributes}


def _best_first(cosines: Vectors) -> Iterable[int]:
    """The whole order is seldom needed, and would cost more than the cosines."""
    head = np.argpartition(-cosines, _LATEST)[:_LATEST] if len(cosines) > _LATEST else np.arange(len(cosines))
    yield from sorted(head.tolist(), key=lambda position: (-cosines[position], position))
    yield from (n for n in np.argsort(-cosines, kind="stable").tolist() if n not in head)


class _Vectors:
    """In one matrix: to gather them for each decision would dominate a long history."""

    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        self.clear()

    def clear(self) -> None:
        self.size = 0
        self._matrix: Vectors = np.zeros((0, 0), np.float32)

    def cosines(self, text: str, unseen: Sequence[str]) -> Vectors:
        vector, *others = self.embedder.exact.queries([text, *unseen])
        if (size := self.size + len(others)) > len(self._matrix) or not self._matrix.size:
            self._matrix = np.resize(self._matrix, (2 * size + 1, len(vector)))
        self._matrix[self.size : size], self.size = np.reshape(others, (-1, len(vector))), size
        cosines: Vectors = self._matrix[:size] @ vector
        return cosines
