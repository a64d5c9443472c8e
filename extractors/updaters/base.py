"""What both updaters do alike."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from memsys import Change, Context, Memory
from memsys.backends.held import Held

from .forgetting import forget, is_request
from .index import Index


class BuiltInUpdater(ABC):
    def __init__(self, context: Context, embedder: str, entailment_model: str) -> None:
        self._index = Index(context, embedder)
        self._entailment = context.pair_scorer(entailment_model)

    def decide(self, new: Memory, current: Sequence[Memory]) -> Change:
        """One change cannot replace a part of a memory, so then both are kept."""
        first, *others = self.merge(new, Held(current))
        is_partial = first.action == "modify" and any(other.action == "add" for other in others)
        return Change("add", new) if is_partial else first

    def merge(self, new: Memory, held: Held) -> list[Change]:
        self._index.follow(held)
        if is_request(new):
            return forget(new, held, self._index, self._entailment)
        if old := self._index.same_text(new):
            return [Change("retain", new, old.id)]
        return self._compare(new)

    @abstractmethod
    def _compare(self, new: Memory) -> list[Change]:
        """Of a statement that is not yet held word for word."""
