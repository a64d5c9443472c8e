"""A backend of your own: memsys run lifecycle --backend examples/recent.py:Recent:keep=5 --out runs/recent"""

from collections.abc import Sequence

from memsys import Context, Memory, Turn


class Recent:
    """The user's last few turns."""

    def __init__(self, context: Context, keep: int = 20, retriever: str = "bm25") -> None:
        self.keep = keep
        self.retriever = context.build("retriever", retriever)
        self.held: list[Memory] = []

    def observe(self, turns: Sequence[Turn]) -> None:
        new = [Memory.from_turn(turn, turn.text) for turn in turns if turn.role == "user"]
        self.load([*self.held, *new][-self.keep :])

    def load(self, memories: Sequence[Memory]) -> None:
        """Optional. It lets the backend serve benchmarks that start from given memories."""
        self.held = list(memories)
        self.retriever.index([memory.value for memory in self.held])

    def memories(self) -> list[Memory]:
        return self.held

    def recall(self, query: str, budget: int) -> list[Memory]:
        return [self.held[hit.position] for hit in self.retriever.search(query, budget)]
