from collections.abc import Sequence
from datetime import date, datetime
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt

from memsys.context import Context
from memsys.models import defaults
from memsys.protocols import Extractor
from memsys.records import Memory, Turn

from .asked import without_relative_dates
from .chunks import Chunk, chunks_of, extracted_facts
from .hops import linked_by_names, second_query
from .index import Index, Scores
from .reranking import Reranker
from .speakers import split_speakers
from .timing import time_scores

_RETRIEVER = f"dense:embedder={defaults.SMALL_EMBEDDER},non_latin={defaults.MULTILINGUAL_EMBEDDER}"
_HOP_SOURCES = 3
_NAME_WEIGHT = 1.5
_SECOND_QUERY_WEIGHT = 0.5


class Episodic:
    """Keeps the dialogue, searches it by content, speaker and time, and spells out relative dates."""

    appends_only = True  # All that a model computes for a turn is independent of earlier sessions.

    def __init__(
        self,
        context: Context,
        retriever: str = _RETRIEVER,
        sentences: bool = True,
        extractor: str | None = None,
        neighbours: bool = True,
        sessions: bool = True,
        dates: bool = True,
        time_weight: NonNegativeFloat = 3.0,
        speaker_weight: NonNegativeFloat = 2.5,
        reranker: str = defaults.RERANKER,
        depth: NonNegativeInt = 16,
        hop: Literal["none", "names", "model"] = "names",
        model: str | None = None,
        assistant: Literal["keywords", "embedded", "none"] = "keywords",
        chunk_bytes: Annotated[int, Field(ge=16)] = 480,
    ) -> None:
        self._index = Index(
            context,
            retriever,
            by_sentences=sentences,
            by_neighbours=neighbours,
            by_sessions=sessions,
            embeds_assistant=assistant == "embedded",
        )
        self._extractor: Extractor | None = context.build("extractor", extractor) if extractor else None
        self._reranker = Reranker(context, reranker) if depth else None
        self._model = context.language_model(model) if hop == "model" else None
        self._resolves_dates, self._chunk_bytes = dates, chunk_bytes
        self._time_weight, self._speaker_weight = time_weight, speaker_weight
        self._depth, self._hops_by_names = depth, hop != "none"
        self._reads_assistant = assistant != "none"
        self._chunks: list[Chunk] = []
        self._speakers: set[str] = set()
        self._indexed = False
        self._today: date | None = None

    def observe(self, turns: Sequence[Turn]) -> None:
        facts = extracted_facts(self._extractor, turns) if self._extractor else {}
        for turn in turns:
            if turn.role == "user" or self._reads_assistant:
                self._speakers.update(filter(None, [turn.speaker]))
                self._chunks += chunks_of(
                    turn, self._chunk_bytes, self._resolves_dates, facts.get(turn.id, ())
                )
        self._indexed = False

    def load(self, memories: Sequence[Memory]) -> None:
        self._chunks = [Chunk.of(memory, self._resolves_dates) for memory in memories]
        self._speakers = {memory.speaker for memory in memories if memory.speaker} - {"user", "assistant"}
        self._indexed = False

    def set_time(self, time: datetime | None) -> None:
        self._today = time.date() if time else None

    def memories(self) -> list[Memory]:
        """The user's chunks, word for word, which is how a store finds the text to erase."""
        return [chunk.memory for chunk in self._chunks if chunk.by_user]

    def recallable(self) -> list[Memory]:
        return [chunk.memory for chunk in self._chunks]

    def recall(self, query: str, budget: int) -> list[Memory]:
        if not self._chunks:
            return []
        if not self._indexed:
            self._index.index(self._chunks)
            self._indexed = True
        scores = self._first_scores(query)
        if self._reranker:
            best = _best(scores, self._depth)
            scores[best] += self._reranker.gains(query, [self._passage(position) for position in best])
        sources = _best(scores, _HOP_SOURCES)
        if self._hops_by_names:
            scores += _NAME_WEIGHT * linked_by_names(
                self._index, self._chunks, sources, query, self._speakers
            )
        found = [self._chunks[position].shown for position in sources]
        if self._model and (second := second_query(self._model, query, found)):
            gains = _SECOND_QUERY_WEIGHT * self._first_scores(second)
            gains[sources[0]] = gains.max()  # The second fact is of no use without the first.
            scores += gains
        return [self._chunks[position].shown for position in _best(scores, budget)]

    def _first_scores(self, query: str) -> Scores:
        named, rest = split_speakers(query, self._speakers if self._speaker_weight else ())
        scores = self._index.scores(without_relative_dates(rest, self._today) if self._time_weight else rest)
        scores += self._speaker_weight * np.array([chunk.memory.speaker in named for chunk in self._chunks])
        if self._time_weight:
            scores += self._time_weight * time_scores(self._chunks, query, self._today)
        return scores

    def _passage(self, position: int) -> str:
        chunk = self._chunks[position]
        name = f"{chunk.memory.speaker}:" if chunk.memory.speaker in self._speakers else ""
        return " ".join(filter(None, [self._index.question_before(position), name, chunk.text, *chunk.facts]))


def _best(scores: Scores, count: int) -> list[int]:
    """Of equals, the earlier comes first."""
    positions: list[int] = np.argsort(-scores, kind="stable")[:count].tolist()
    return positions
