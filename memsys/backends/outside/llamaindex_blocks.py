"""LlamaIndex's two memory blocks, with the record of turns and dates that they do not keep."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from llama_index.core.llms import ChatMessage
from llama_index.core.memory import FactExtractionMemoryBlock, VectorMemoryBlock

from memsys.backends.outside.llamaindex_clients import FactModel, NodeEmbedder, NodeStore
from memsys.io.text import searchable
from memsys.models.encoders import Embedder
from memsys.models.language import LanguageModel
from memsys.records import Memory, Turn, stable_id
from memsys.runtime import usage

Exchanges = Sequence[Sequence[Turn]]


class Facts:
    def __init__(self, model: LanguageModel, max_facts: int, flush_tokens: int, max_tokens: int) -> None:
        self._model, self._flush_tokens = model, flush_tokens
        self._block = FactExtractionMemoryBlock(llm=FactModel(model, max_tokens), max_facts=max_facts)
        self._held: dict[str, Memory] = {}

    async def put(self, exchanges: Exchanges) -> None:
        for turns in self._batches(exchanges):
            await self._block.aput(_messages(turns))
            if len(self._block.facts) > self._block.max_facts:
                usage.count("facts_not_condensed")
            last = turns[-1]
            self._held = {
                fact: self._held.get(fact) or Memory(stable_id(last.id, fact), fact, time=last.time)
                for fact in self._block.facts
            }

    def held(self) -> list[Memory]:
        return list(self._held.values())

    async def get(self, query: str) -> list[Memory]:
        """The block has no search."""
        return self.held()

    def _batches(self, exchanges: Exchanges) -> Iterator[list[Turn]]:
        batch: list[Turn] = []
        tokens = 0
        for exchange in exchanges:
            batch += exchange
            tokens += sum(self._model.count_tokens(turn.text) for turn in exchange)
            if tokens >= self._flush_tokens:
                yield batch
                batch, tokens = [], 0
        if batch:
            yield batch


class Vectors:
    def __init__(self, embedder: Embedder, top_k: int, exchanges: int) -> None:
        self._store, self._exchanges = NodeStore(), exchanges
        self._block = VectorMemoryBlock(
            vector_store=self._store, embed_model=NodeEmbedder(embedder), similarity_top_k=top_k
        )
        self._nodes: list[list[Turn]] = []
        """The turns of each node, in the store's order."""

    async def put(self, exchanges: Exchanges) -> None:
        for start in range(0, len(exchanges), self._exchanges):
            turns = list(chain.from_iterable(exchanges[start : start + self._exchanges]))
            await self._block.aput(_messages(turns))
            self._nodes.append(turns)

    def held(self) -> list[Memory]:
        """The assistant's turns can be recalled, but they are not held to be true of the user."""
        return [
            Memory.from_turn(turn, turn.text) for node in self._nodes for turn in node if turn.role == "user"
        ]

    async def get(self, query: str) -> list[Memory]:
        if not self._nodes or not query.strip():
            return []
        # The block joins its hits into one text, so the store tells which they were.
        await self._block.aget([ChatMessage(role="user", content=query)])
        return [
            Memory.from_turn(turn, turn.text) for hit in self._store.last_hits for turn in self._nodes[hit]
        ]


def _messages(turns: Sequence[Turn]) -> list[Any]:
    return [
        ChatMessage(role=turn.role, content=searchable(turn.text, turn.speaker, turn.time)) for turn in turns
    ]
