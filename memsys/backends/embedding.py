import re
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Final, Literal

from pydantic import Field, NonNegativeFloat, TypeAdapter

from memsys.context import Context
from memsys.io.text import indexed_text, searchable, text_chunks
from memsys.protocols import Retriever, reads_labels
from memsys.records import Memory, Turn

# The hits that lift their neighbours. Fixed, so that a smaller budget gets the start of the same ranking.
_CANDIDATES = 1024


# The turn's id, role, session, time and speaker; the indexed text; where the turn's own words start and their
# length in it; and how many equal chunks the turn has before it. A plain tuple is made twice as fast as a
# named one, and Python's garbage collector passes over it.
_Chunk = tuple[str, Literal["user", "assistant"], str, datetime | None, str | None, str, int, int, int]
_PAGE = TypeAdapter(list[_Chunk])
_ROLE: Final = 1
_SESSION: Final = 2
_SPEAKER: Final = 4
_INDEXED: Final = 5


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
        self._add(self._chunked(turns))

    def page_of(self, turns: Sequence[Turn]) -> bytes:
        """For a store to keep. If the layout changes, so must the store's format."""
        return _PAGE.dump_json(self._chunked(turns))

    def observe_page(self, page: bytes) -> None:
        """The same as to observe the turns that it was made from. Raises `ValueError` if it is damaged."""
        self._add(_PAGE.validate_json(page))

    def _chunked(self, turns: Sequence[Turn]) -> list[_Chunk]:
        chunks: list[_Chunk] = []
        for turn in (turn for turn in turns if turn.role != "assistant" or self._reads_assistant):
            source = turn.id, turn.role, turn.session, turn.time, turn.speaker
            for text, repeat in text_chunks(turn.text, self._chunk_bytes):
                indexed = searchable(text, turn.speaker, turn.time)
                chunks.append((*source, indexed, indexed.index(text), len(text), repeat))
        return chunks

    def _add(self, chunks: Sequence[_Chunk]) -> None:
        self._chunks += chunks
        self._texts += [chunk[_INDEXED] for chunk in chunks]
        self._speakers |= {name for chunk in chunks if (name := chunk[_SPEAKER])}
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
        return [self._memory(n) for n, chunk in chunks if not chunk or chunk[_ROLE] == "user"]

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
        """Made only when it is wanted, since most of a large store never is."""
        if position not in self._memories and (chunk := self._chunks[position]):
            turn_id, role, session, time, speaker, indexed, start, length, repeat = chunk
            turn = Turn(turn_id, role, indexed[start : start + length], session, time, speaker)
            self._memories[position] = Memory.from_turn(turn, turn.text, repeat)
        return self._memories[position]

    def _neighbours(self, position: int) -> list[int]:
        if not (chunk := self._chunks[position]) or not self._neighbour_weight:
            return []
        beside = ((n, self._chunks[n]) for n in (position - 1, position + 1) if 0 <= n < len(self._chunks))
        return [n for n, other in beside if other and other[_SESSION] == chunk[_SESSION]]
