"""How many of the recalled memories a reader gets."""

from collections.abc import Sequence
from dataclasses import replace

from memsys.io.text import note, split_text
from memsys.protocols import CountsTokens
from memsys.records import Memory
from memsys.runtime import usage

BUDGET = 512


def tokens(reader: CountsTokens, memories: Sequence[Memory]) -> int:
    return sum(reader.count_tokens(note(memory)) for memory in memories)


def fit(reader: CountsTokens, memories: Sequence[Memory], budget: int) -> list[Memory]:
    """The leading memories that fit in the budget; the start of the first one if not even that does."""
    kept: list[Memory] = []
    for memory in memories:
        size = tokens(reader, [memory])
        if size > budget:
            return kept or _shortened(reader, memory, budget)
        kept.append(memory)
        budget -= size
    return kept


def _shortened(reader: CountsTokens, memory: Memory, budget: int) -> list[Memory]:
    def size(text: str) -> int:
        return tokens(reader, [replace(memory, value=text)])

    usage.count("memory_cut_to_budget")
    if size(memory.value[:1]) > budget:
        return []
    return [replace(memory, value=split_text(memory.value, budget, size)[0])]
