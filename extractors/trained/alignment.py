"""Finds the words that each gold memory of an example rests on."""

from collections.abc import Sequence
from dataclasses import replace

from memsys import FORGET, Embedder, Memory, Turn
from memsys.statements.requests import asks_to_forget
from memsys.training.examples import ExtractionExample

MIN_COSINE = 0.25
"""Below it a text does not hold a memory. Inference drops that memory, and training does not teach it."""


def gold_memories(example: ExtractionExample) -> list[Memory]:
    """What an extractor should write, whatever an updater then does with it."""
    memories = []
    for change in example.changes:
        memory = change.memory
        if change.action == "delete" and memory.label != FORGET:
            cited = (turn for turn in example.turns if turn.id in memory.evidence)
            if any(asks_to_forget(turn.text) for turn in cited):
                memory = replace(memory, label=FORGET)
            else:
                memory = replace(memory, value=f"No longer {memory.value[:1].lower()}{memory.value[1:]}")
        memories.append(memory)
    return memories


def place(memories: Sequence[Memory], pieces: Sequence[Turn], embedder: Embedder) -> dict[Memory, int]:
    """For each memory that some piece holds, the position of the nearest. Its cited turns come first."""
    places = {}
    cosines = embedder.similarity([memory.value for memory in memories], [piece.text for piece in pieces])
    for memory, row in zip(memories, cosines, strict=True):
        if holding := [position for position, cosine in enumerate(row) if cosine >= MIN_COSINE]:
            places[memory] = max(holding, key=lambda n: (pieces[n].id in memory.evidence, row[n]))
    return places
