import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, NonNegativeFloat

from memsys.context import Context
from memsys.io.text import indexed_text, searchable, turn_chunks
from memsys.protocols import Retriever, reads_labels
from memsys.records import Memory, Turn

# The hits that lift their neighbours. Fixed, so that a smaller budget gets the start of the same ranking.
_CANDIDATES = 1024


@dataclass(frozen=True, slots=True)
class _Chunk:
    memory: Memory
    text: str
    """What is indexed."""
    session: str | None = None
    """None for a loaded memory, which has no neighbours."""
    by_user: bool = True


class Embedding:
    """The dialogue itself, in chunks with speaker and date. A hit also lifts the turns beside it."""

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
        self._speakers: set[str] = set()
        self._chunks: list[_Chunk] = []
        self._indexed = False

    def observe(self, turns: Sequence[Turn]) -> None:
        for turn in turns:
            if turn.role == "assistant" and not self._reads_assistant:
                continue
            self._speakers.update(filter(None, [turn.speaker]))
            for memory in turn_chunks(turn, self._chunk_bytes):
                indexed = searchable(memory.value, turn.speaker, turn.time)
                self._chunks.append(_Chunk(memory, indexed, turn.session, turn.role == "user"))
        self._indexed = False

    def load(self, memories: Sequence[Memory]) -> None:
        labels = reads_labels(self._retriever)
        self._chunks = [_Chunk(memory, indexed_text(memory, labels)) for memory in memories]
        self._speakers = {memory.speaker for memory in memories if memory.speaker}
        self._indexed = False

    def memories(self) -> list[Memory]:
        """Only the user's chunks: the assistant's can be recalled, but say nothing about the user."""
        return [chunk.memory for chunk in self._chunks if chunk.by_user]

    def recall(self, query: str, budget: int) -> list[Memory]:
        query = self._query or query
        if not self._indexed:
            self._retriever.index([chunk.text for chunk in self._chunks])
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
            is_named = self._chunks[position].memory.speaker in named
            return (matched.get(position, 0.0) + lent.get(position, 0.0)) * (
                1 + self._speaker_weight * is_named
            )

        ranked = sorted(matched | lent, key=merit, reverse=True)
        if budget > len(ranked) and len(hits) == _CANDIDATES:
            rest = (hit.position for hit in self._retriever.search(query, budget))
            ranked = list(dict.fromkeys([*ranked, *rest]))
        return [self._chunks[position].memory for position in ranked[:budget]]

    def _neighbours(self, position: int) -> list[int]:
        session = self._chunks[position].session
        if session is None or not self._neighbour_weight:
            return []
        beside = (position - 1, position + 1)
        return [i for i in beside if 0 <= i < len(self._chunks) and self._chunks[i].session == session]
