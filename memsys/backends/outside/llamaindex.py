"""LlamaIndex's memory blocks, in this process, on the run's language model and embedder."""

from collections.abc import Sequence
from importlib.metadata import PackageNotFoundError, version
from itertools import chain, zip_longest
from typing import Literal

from pydantic import PositiveInt

from memsys.context import Context
from memsys.errors import SetupError
from memsys.models import defaults
from memsys.records import Memory, Turn


class LlamaIndex:
    """LlamaIndex's fact block, its vector block, or both. Needs the extra `llamaindex`."""

    def __init__(
        self,
        context: Context,
        blocks: Literal["both", "facts", "vector"] = "both",
        embedder: str = defaults.EMBEDDER,
        top_k: PositiveInt = 100,
        exchanges: PositiveInt = 1,
        max_facts: PositiveInt = 50,
        flush_tokens: PositiveInt = 3000,
        max_tokens: PositiveInt = 2000,
        model: str | None = None,
    ) -> None:
        self.notes = [
            f"LlamaIndex {_installed_version()} runs without its queue of recent messages, which would keep "
            "the last 21,000 tokens from the memory blocks. Dates and names are put into the text."
        ]
        from memsys.backends.outside.llamaindex_blocks import Facts, Vectors

        self._blocks: list[Facts | Vectors] = []
        if blocks != "vector":
            self._blocks.append(Facts(context.language_model(model), max_facts, flush_tokens, max_tokens))
            self.notes.append(
                "LlamaIndex's fact block recalls all its facts, whatever the query, and they cite no turns. "
                f"It decodes greedily with max_tokens={max_tokens}, max_facts={max_facts} (default: 50) "
                f"and flush_tokens={flush_tokens} (3,000), and is also flushed when a session ends."
            )
        if blocks != "facts":
            self._blocks.append(Vectors(context.embedder(embedder), top_k, exchanges))
            self.notes.append(
                f"LlamaIndex's vector block has exchanges={exchanges} in a node (its default is about 3,000 "
                f"tokens) and top_k={top_k} (2). It searches by the query alone (the last 5 messages), and "
                "each turn of a node is recalled as one memory."
            )
        if blocks == "both":
            self.notes.append("LlamaIndex's facts and turns alternate, so that both get some of the budget.")

    async def observe(self, turns: Sequence[Turn]) -> None:
        exchanges: list[list[Turn]] = []  # LlamaIndex never parts a user's message from the replies to it.
        for turn in turns:
            if not turn.text.strip():
                continue
            if turn.role == "user" or not exchanges:
                exchanges.append([])
            exchanges[-1].append(turn)
        for block in self._blocks:
            await block.put(exchanges)

    def memories(self) -> list[Memory]:
        return [memory for block in self._blocks for memory in block.held()]

    async def recall(self, query: str, budget: int) -> list[Memory]:
        rankings = [await block.get(query) for block in self._blocks]
        return [memory for memory in chain.from_iterable(zip_longest(*rankings)) if memory]


def _installed_version() -> str:
    try:
        return version("llama-index-core")
    except PackageNotFoundError:
        raise SetupError(
            "The backend llamaindex needs LlamaIndex. Install it with: pip install 'memsys[llamaindex]'"
        ) from None
