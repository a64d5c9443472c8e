"""The swappable parts. Each is constructed as `Class(context, **options)`."""

from collections.abc import Sequence
from typing import Protocol

from memsys.records import Change, Hit, Memory, Turn


class Backend(Protocol):
    """One user's memory.

    Optional: `load(memories)` sets the state verbatim, `update(memories)` merges memories as if they
    had been extracted, `close()` frees outside state, and `stages` names the stages that it serves.
    For a store, `history()` lists superseded memories, and `restore(memories, turns)` takes back both lists
    and the journal. Without `restore`, a store replays the journal through `observe`.
    With `appends_only = True`, a store may hand new turns to an instance that lacks the earlier ones.
    """

    def observe(self, turns: Sequence[Turn]) -> None:
        """Take new turns: a whole session, or one exchange of a live one."""

    def memories(self) -> list[Memory]:
        """What is held to be true now, oldest first."""

    def recall(self, query: str, budget: int) -> list[Memory]:
        """The memories for a query, best first. The reader keeps those that fit in `budget` tokens."""


class Extractor(Protocol):
    """Optional: `changes(turns, current)` does the updater's work too. It gives a list of `Change`, or None
    to leave these turns to `extract` and the updater.
    """

    def extract(self, turns: Sequence[Turn]) -> list[Memory]:
        """The memories that the turns hold, in the order in which they were said."""


class Updater(Protocol):
    def decide(self, new: Memory, current: Sequence[Memory]) -> Change: ...


class Retriever(Protocol):
    """Optional: with `reads_labels = True`, a memory's text is indexed with its label in front."""

    def index(self, texts: Sequence[str]) -> None:
        """Make these the texts to search, in place of any earlier ones."""

    def search(self, query: str, k: int) -> list[Hit]:
        """Up to `k` hits, best first."""
