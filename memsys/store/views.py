"""A user's backend, brought back from the file."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby

from memsys.errors import InputError
from memsys.models import sampling
from memsys.protocols import (
    AppendsOnly,
    Backend,
    RecallsMore,
    SupportsHistory,
    SupportsRestore,
    SupportsTime,
    WritesLater,
    close,
    past_and_present,
    supports,
)
from memsys.records import Memory, Turn
from memsys.store.tables import Entry

_KEPT = 8
_ANY_QUERY = "memory"
_EVERYTHING = 10**9


def turn_as_memory(turn: Turn) -> Memory:
    return replace(Memory.from_turn(turn, turn.text), id=turn.id)


class StoredRows:
    """Stands in for a backend whose memories are all in the file. It can only list them."""

    def restore(self, memories: Sequence[Memory], turns: Sequence[Turn]) -> None:
        self._rows = memories

    def memories(self) -> list[Memory]:
        return [memory for memory in self._rows if not memory.superseded_by]

    def history(self) -> list[Memory]:
        return [memory for memory in self._rows if memory.superseded_by]

    def observe(self, turns: Sequence[Turn]) -> None:
        raise NotImplementedError

    def recall(self, query: str, budget: int) -> list[Memory]:
        raise NotImplementedError


@dataclass
class View:
    backend: Backend
    version: str | None
    saved: dict[str, Memory]
    """What the file holds of it."""
    was_used: bool = False
    """Whether it has served an earlier call, and so may hold indexes that this one does not ask for."""

    @classmethod
    def of(
        cls, backend: Backend, version: str | None, memories: Sequence[Memory], journal: Sequence[Entry]
    ) -> "View":
        view = cls(backend, version, {memory.id: memory for memory in memories})
        if supports(backend, SupportsRestore):
            backend.restore(memories, [entry.turn for entry in journal])
        else:
            view.observe(journal)
        return view

    @property
    def is_replayed(self) -> bool:
        return not supports(self.backend, SupportsRestore)

    @property
    def appends_only(self) -> bool:
        return supports(self.backend, AppendsOnly) and self.backend.appends_only

    def observe(self, entries: Sequence[Entry]) -> None:
        for name, batch in groupby(entries, lambda entry: entry.batch):
            with sampling.scope(name):  # So that a replay draws what was drawn the first time.
                self.backend.observe([entry.turn for entry in batch])
        if supports(self.backend, WritesLater):
            self.backend.wait_until_searchable()

    def recall_now(self, query: str, budget: int) -> list[Memory]:
        if not supports(backend := self.backend, SupportsTime):
            return self.backend.recall(query, budget)
        backend.set_time(datetime.now())
        try:
            return backend.recall(query, budget)
        finally:  # What is saved must not depend on when it was last asked.
            backend.set_time(None)

    def index(self) -> None:
        """A search makes a backend embed and index what it holds."""
        self.backend.recall(_ANY_QUERY, 1)

    def find(self, user: str, memory_id: str, journal: Iterable[Entry]) -> Memory:
        """By any id that the user can have seen, which may be that of a turn."""

        def known() -> Iterator[Memory]:
            yield from self.everything()
            yield from self.recallable()
            yield from (turn_as_memory(entry.turn) for entry in journal)

        if found := next((memory for memory in known() if memory.id == memory_id), None):
            return found
        raise InputError(
            f"'{user}' has no memory with the id '{memory_id}'. `memsys memories` lists the ids."
        )

    def recallable(self) -> list[Memory]:
        """All that a search can give. The listing of one that is replayed may leave some of that out."""
        if supports(self.backend, RecallsMore):
            return self.backend.recallable()
        listed = {memory.id: memory for memory in self.backend.memories()}
        recalled = self.backend.recall(_ANY_QUERY, _EVERYTHING) if self.is_replayed and self.version else []
        return [*listed.values(), *(memory for memory in recalled if memory.id not in listed)]

    def history(self) -> list[Memory]:
        return list(self.backend.history()) if supports(self.backend, SupportsHistory) else []

    def everything(self) -> list[Memory]:
        """The past memories, and then the current ones."""
        return past_and_present(self.backend)

    def changes(self) -> tuple[list[Memory], set[str]]:
        """The memories that differ from the saved ones, and the ids of those gone. All is then saved."""
        before, self.saved = self.saved, {} if self.is_replayed else {m.id: m for m in self.everything()}
        changed = [m for key, m in self.saved.items() if before.get(key) is not m and before.get(key) != m]
        return changed, before.keys() - self.saved.keys()

    def close(self) -> None:
        close(self.backend)

    @contextmanager
    def closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise


class Views:
    """Those of the users who were served last. One that is taken is put back only if all has gone well."""

    def __init__(self) -> None:
        self._views: dict[str, View] = {}

    def take(self, user: str, version: str | None) -> View | None:
        if (view := self._views.pop(user, None)) and view.version != version:
            view.close()
            return None
        return view

    def put(self, user: str, view: View) -> None:
        self._views[user], view.was_used = view, True
        if len(self._views) > _KEPT:
            self.drop(next(iter(self._views)))

    def drop(self, *users: str) -> None:
        """Without any, all."""
        for user in users or list(self._views):
            if view := self._views.pop(user, None):
                view.close()
