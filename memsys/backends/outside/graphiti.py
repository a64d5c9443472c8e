"""The Graphiti library, in this process, on the run's language model and embedder."""

import asyncio
import importlib
import logging
import os
import threading
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from typing import Annotated, Any

from pydantic import Field, PositiveInt

from memsys.context import Context
from memsys.errors import Failure, SetupError
from memsys.models import defaults
from memsys.records import Memory, Turn, stable_id
from memsys.runtime import usage

# Graphiti needs a time for each message and puts it into its prompts, so the clock would defeat the cache.
_UNDATED = datetime(2000, 1, 1, tzinfo=UTC)
_IMPORTING = threading.Lock()


class Graphiti:
    """The Graphiti library: a graph of entities and dated facts. Needs the extra `graphiti`."""

    def __init__(
        self,
        context: Context,
        embedder: str = defaults.EMBEDDER,
        threshold: Annotated[float, Field(ge=0, le=1)] = 0.6,
        top_k: PositiveInt = 100,
        max_tokens: PositiveInt = 2000,
        model: str | None = None,
    ) -> None:
        with _IMPORTING:
            _import_offline()
        from memsys.backends.outside.graphiti_clients import ModelClient, VectorClient
        from memsys.backends.outside.graphiti_graph import Graph

        clients = (
            ModelClient(context.language_model(model), max_tokens),
            VectorClient(context.embedder(embedder)),
        )
        self._graph = Graph(*clients, top_k, threshold)
        self._turns: dict[str, Turn] = {}
        """By the id of their episode, which is Graphiti's word for a message."""
        self._ids: dict[str, str] = {}
        """Repeatable ids for the facts, by Graphiti's random ones."""
        self._replaced: set[str] = set()
        """Graphiti's ids of the facts that a later turn has ended."""
        self._last_said: datetime | None = None
        self._clock = self._latest = _UNDATED
        self.notes = [
            f"Graphiti {version('graphiti-core')} runs on Kuzu {version('kuzu')}, with an episode for each "
            "turn. It recalls facts by BM25 and cosine, ended ones with dates, and no entity summaries.",
            f"Graphiti's settings here: greedy decoding under its schemas, with no retry (its default is "
            f"temperature 1); max_tokens={max_tokens} (16,384); top_k={top_k} (10); threshold={threshold} "
            "(0.6), on the scale (1 + cosine) / 2 that it uses with FalkorDB. Ties go to the older fact. "
            "Turns with the same time, or none, are set a second apart.",
        ]

    async def observe(self, turns: Sequence[Turn]) -> None:
        for turn in turns:
            if not turn.text.strip():
                continue
            try:
                added = await self._graph.add(f"{turn.speaker or turn.role}: {turn.text}", self._tick(turn))
            except Failure:  # The model's client has reported the cause.
                usage.count("turn_not_stored")
                # Graphiti leaves the turn's other calls running. They must not be booked to a later sample.
                await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)
                continue
            self._turns[added.episode.uuid] = turn
            for number, edge in enumerate(added.edges):
                self._ids.setdefault(edge.uuid, stable_id(turn.id, number, edge.fact))
                if edge.invalid_at and added.episode.uuid not in edge.episodes:
                    self._replaced.add(edge.uuid)

    async def memories(self) -> list[Memory]:
        edges = await self._graph.facts() if self._ids else []
        return [self._memory(edge) for edge in edges if not self._has_ended(edge)]

    async def recall(self, query: str, budget: int) -> list[Memory]:
        return [self._memory(edge) for edge in await self._graph.search(query)] if self._ids else []

    def close(self) -> None:
        self._graph.close()

    def _tick(self, turn: Turn) -> datetime:
        """A fact ends another only if it is strictly later, so no two turns in a row get the same time."""
        self._clock += timedelta(seconds=1)
        if turn.time:
            said = _utc(turn.time)
            is_in_order = self._last_said is not None and said >= self._last_said
            self._clock, self._last_said = max(said, self._clock) if is_in_order else said, said
        self._latest = max(self._latest, self._clock) if self._turns else self._clock
        return self._clock

    def _has_ended(self, edge: Any) -> bool:
        if not edge.invalid_at:
            return False
        # Any year that an undated turn names, as in "I moved in 2021", is later than its made-up date.
        is_undated = not self._turns[edge.episodes[0]].time
        return _utc(edge.invalid_at) <= self._latest or (is_undated and edge.uuid in self._replaced)

    def _memory(self, edge: Any) -> Memory:
        turns = [self._turns[episode] for episode in edge.episodes]
        said = turns[0].time
        evidence = tuple(dict.fromkeys(turn.id for turn in turns))
        if said:
            validity = _validity(said, edge.valid_at, edge.invalid_at)
        else:  # Its dates may derive from the made-up one.
            validity = " (no longer true)" if self._has_ended(edge) else ""
        return Memory(self._ids[edge.uuid], edge.fact + validity, evidence=evidence, time=said)


def _validity(said: datetime, start: datetime | None, end: datetime | None) -> str:
    """Graphiti leaves it to the reader to see that a fact has ended."""
    since = [f"from {start:%Y-%m-%d}"] if start and start.date() != _utc(said).date() else []
    until = [f"until {end:%Y-%m-%d}"] if end else []
    return f" (true {' '.join(since + until)})" if since or until else ""


def _utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


class _CountWarnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        usage.count("graphiti_warning")


@cache
def _import_offline() -> None:
    if not (find_spec("graphiti_core") and find_spec("kuzu")):
        raise SetupError(
            "The backend graphiti needs Graphiti and Kuzu. Install them with: pip install 'memsys[graphiti]'"
        )
    os.environ["GRAPHITI_TELEMETRY_ENABLED"] = "false"
    # On import it would read any .env file that it finds. The user's own code may still do so afterwards.
    before = os.environ.get("PYTHON_DOTENV_DISABLED")
    os.environ["PYTHON_DOTENV_DISABLED"] = "1"
    try:
        importlib.import_module("graphiti_core")
    finally:
        if before is None:
            del os.environ["PYTHON_DOTENV_DISABLED"]
        else:
            os.environ["PYTHON_DOTENV_DISABLED"] = before
    # It only logs that it has skipped a part of a reply, and for some unreadable dates only at debug level.
    logger = logging.getLogger("graphiti_core")
    logger.addHandler(_CountWarnings())
    logger.setLevel(logging.WARNING)
    logger.propagate = False
    logging.getLogger("graphiti_core.utils.maintenance.temporal_edge_utils").setLevel(logging.DEBUG)
