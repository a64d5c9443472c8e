"""One user's Graphiti, on a Kuzu database in memory."""

import threading
import warnings
from datetime import datetime
from typing import Any

import kuzu
from graphiti_core import Graphiti
from graphiti_core.driver.driver import GraphProvider
from graphiti_core.driver.kuzu_driver import KuzuDriver
from graphiti_core.edges import EntityEdge
from graphiti_core.graph_queries import get_fulltext_indices
from graphiti_core.search.search_config_recipes import EDGE_HYBRID_SEARCH_RRF

from memsys.backends.outside.graphiti_clients import ModelClient, NoReranker, VectorClient

_MAX_BYTES = 2**36
_OPENING = threading.Lock()


class Graph:
    def __init__(self, model: ModelClient, embedder: VectorClient, top_k: int, threshold: float) -> None:
        # One at a time, because of the address space. In a write, that wait would count as its latency.
        with _OPENING, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The Kuzu backend is deprecated")
            self._library: Any = Graphiti(
                graph_driver=_Driver(), llm_client=model, embedder=embedder, cross_encoder=NoReranker()
            )
        # `Graphiti.search` writes its limit into this shared recipe, which would change all later prompts.
        self._recipe = EDGE_HYBRID_SEARCH_RRF.model_copy(deep=True)
        self._recipe.limit, self._recipe.edge_config.sim_min_score = top_k, threshold

    async def add(self, message: str, time: datetime) -> Any:
        self._library.driver.reconnect()
        return await self._library.add_episode("message", message, "conversation", time)

    async def facts(self) -> list[Any]:
        """Oldest first, with those that have ended. There must be one."""
        edges = await EntityEdge.get_by_group_ids(self._library.driver, [""])
        return sorted(edges, key=lambda edge: edge.created_at)

    async def search(self, query: str) -> list[Any]:
        self._library.driver.reconnect()
        return list((await self._library.search_(query, self._recipe)).edges)

    def close(self) -> None:
        if self._library:  # Graphiti's own `close` frees nothing on Kuzu.
            self._library.driver.client.close()
            self._library.driver.db.close()
            self._library = None


class _Driver(KuzuDriver):
    db: Any
    client: Any

    def setup_schema(self) -> None:
        # The database that Graphiti opens reserves 8 TiB of address space, too much for many users at once.
        self.db.close()
        self.db = kuzu.Database(":memory:", max_db_size=_MAX_BYTES, max_num_threads=1)
        super().setup_schema()
        # Graphiti builds no keyword index on Kuzu, though it searches that of the facts.
        [statement] = [one for one in get_fulltext_indices(GraphProvider.KUZU) if "edge_name_and_fact" in one]
        with kuzu.Connection(self.db) as connection:
            connection.execute(statement)

    def reconnect(self) -> None:
        """A connection's memory grows with every query until it is closed."""
        self.client.close()
        self.client = kuzu.AsyncConnection(self.db, max_concurrent_queries=1)

    async def execute_query(self, cypher_query_: str, **parameters: Any) -> Any:
        # Graphiti has one threshold for all databases. On FalkorDB it applies to (1 + cosine) / 2, but on
        # Kuzu to the cosine itself, which hides most related facts.
        if "min_score" in parameters:
            parameters["min_score"] = 2 * parameters["min_score"] - 1
        # Otherwise the order of ties, and with it the next prompt, can depend on random ids.
        query = cypher_query_.replace("ORDER BY score DESC", "ORDER BY score DESC, created_at")
        return await super().execute_query(query, **parameters)
