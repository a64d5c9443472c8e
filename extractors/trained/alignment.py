"""Finds the passage that each gold memory of an example rests on."""

from dataclasses import dataclass, field, replace

from memsys import FORGET, Change, Embedder, Memory
from memsys.training.examples import ExtractionExample

from .passages import ENDS, Passage, passages

_CITED = 0.2  # Added to a cited passage's cosine. Gold sometimes cites the wrong turn.
_MIN_COSINE = 0.3  # Below it the memory is not in the passage, and to learn it would be to learn to invent.
_SAYS_IT_TOO = 0.45


@dataclass
class Aligned:
    passages: list[Passage]
    held: tuple[Memory, ...]
    new: dict[int, list[Memory]] = field(default_factory=dict)
    """By the position of their passage."""
    revisions: list[tuple[int, Memory, Change]] = field(default_factory=list)
    """A passage's position, the memory that it ends, and how."""
    partners: dict[int, int] = field(default_factory=dict)
    """For a revision that is spread over two passages, the position of the other."""
    unplaced: int = 0


def align(example: ExtractionExample, embedder: Embedder) -> Aligned:
    aligned = Aligned(passages(example.turns, ENDS), example.held)
    held = {memory.id: memory for memory in example.held}
    changes = [change for change in example.changes if change.action != "retain"]
    texts = [passage.text for passage in aligned.passages]
    for change, cosines in zip(
        changes, embedder.similarity([c.memory.value for c in changes], texts), strict=True
    ):
        fits = cosines + [
            _CITED * (passage.turn.id in change.memory.evidence) for passage in aligned.passages
        ]
        best = int(fits.argmax()) if texts else None
        old = held.get(change.target or "")
        if best is None or cosines[best] < _MIN_COSINE:
            aligned.unplaced += 1
        elif old:
            aligned.revisions.append((best, old, change))
            for other in (-cosines).argsort()[:2].tolist():
                if other != best and cosines[other] >= _SAYS_IT_TOO:
                    aligned.partners[best] = other
        elif change.action == "delete":  # Of what these very turns said: an updater can act on it.
            request = replace(change.memory, label=FORGET)
            aligned.new.setdefault(best, []).append(request)
        else:
            aligned.new.setdefault(best, []).append(change.memory)
    return aligned
