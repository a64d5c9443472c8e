import re
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from pydantic import Field, NonNegativeFloat

from memsys.context import Context
from memsys.io.text import indexed_text, searchable, text_chunks
from memsys.protocols import Retriever, reads_labels
from memsys.records import Memory, Turn

# The hits that lift their neighbours. Fixed, so that a smaller budget gets the start of the same ranking.
_CANDIDATES = 1024


class _Chunk(NamedTuple):
    """Its `Memory` is made only when it is wanted, since most of a large store never is."""

    turn: Turn
    text: str
    repeat: int


class Embedding:
    """Keeps the dialogue in chunks, and recalls those that best match the query, with their neighbours."""

    appends_only = True  # So a store need not hold the earlier sessions in memory to take in a new one.

    def __init__(
        self,
        context: Context,
        retriever: str = "hybrid",
        chunk_bytes: Annotated[int, Field(ge=16)] = 480,
        neighbour_weight: Annotated[float, Field(ge=0, le=1)] = 0.3,
        speaker_weight: NonNegativeFloat = 0.2,
        query: str | None = None,
        assistant: bool = True,
    ) -> None:
        self._reads_assistant = assistant
        self._query = query
        self._retriever: Retriever = context.build("retriever", retriever)
        self._chunk_bytes = chunk_bytes
        self._neighbour_weight = neighbour_weight
        self._speaker_weight = speaker_weight
        self.load(())

    def observe(self, turns: Sequence[Turn]) -> None:
        for turn in turns:
            if turn.role == "assistant" and not self._reads_assistant:
                continue
            if turn.speaker:
                self._speakers.add(turn.speaker)
            for text, repeat in text_chunks(turn.text, self._chunk_bytes):
                self._chunks.append(_Chunk(turn, text, repeat))
                self._texts.append(searchable(text, turn.speaker, turn.time))
        self._indexed = False

    def load(self, memories: Sequence[Memory]) -> None:
        labels = reads_labels(self._retriever)
        self._texts = [indexed_text(memory, labels) for memory in memories]
        self._chunks: list[_Chunk | None] = [None] * len(memories)  # A loaded memory has no turn.
        self._memories = dict(enumerate(memories))
        self._speakers = {memory.speaker for memory in memories if memory.speaker}
        self._indexed = False

    def memories(self) -> list[Memory]:
        """Only the user's chunks: the assistant's can be recalled, but say nothing about the user."""
        chunks = enumerate(self._chunks)
        return [self._memory(n) for n, chunk in chunks if not chunk or chunk.turn.role == "user"]

    def recallable(self) -> list[Memory]:
        return list(map(self._memory, range(len(self._chunks))))

    def recall(self, query: str, budget: int) -> list[Memory]:
        query = self._query or query
        if not self._indexed:
            self._retriever.index(list(self._texts))
            self._indexed = True
        hits = self._retriever.search(query, _CANDIDATES)
        lowest = min((hit.score for hit in hits), default=0.0)
        matched = {hit.position: hit.score - lowest for hit in hits}
        lent: dict[int, float] = {}
        for position, score in matched.items():
            for neighbour in self._neighbours(position):
                lent[neighbour] = max(lent.get(neighbour, 0.0), self._neighbour_weight * score)
        named = {
            name for name in self._speakers if re.search(rf"\b{re.escape(name)}\b", query, re.IGNORECASE)
        }

        def merit(position: int) -> float:
            is_named = bool(named) and self._memory(position).speaker in named
            return (matched.get(position, 0.0) + lent.get(position, 0.0)) * (
                1 + self._speaker_weight * is_named
            )

        ranked = sorted(matched | lent, key=merit, reverse=True)
        if budget > len(ranked) and len(hits) == _CANDIDATES:
            rest = (hit.position for hit in self._retriever.search(query, budget))
            ranked = list(dict.fromkeys([*ranked, *rest]))
        return list(map(self._memory, ranked[:budget]))

    def _memory(self, position: int) -> Memory:
        if position not in self._memories and (chunk := self._chunks[position]):
            self._memories[position] = Memory.from_turn(*chunk)
        return self._memories[position]

    def _neighbours(self, position: int) -> list[int]:
        if not (chunk := self._chunks[position]) or not self._neighbour_weight:
            return []
        beside = ((n, self._chunks[n]) for n in (position - 1, position + 1) if 0 <= n < len(self._chunks))
        return [n for n, other in beside if other and other.turn.session == chunk.turn.session]
