"""A user's backend, brought back from the file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from memsys.models import sampling
from memsys.protocols import (
    AppendsOnly,
    Backend,
    SupportsRestore,
    SupportsTime,
    WritesLater,
    close,
    past_and_present,
    supports,
)
from memsys.records import Memory
from memsys.store.file import Entry

_KEPT = 8


@dataclass
class View:
    backend: Backend
    version: str | None
    saved: dict[str, Memory]
    """What the file holds of it."""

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
        self._views[user] = view
        if len(self._views) > _KEPT:
            self.drop(next(iter(self._views)))

    def drop(self, *users: str) -> None:
        """Without any, all."""
        for user in users or list(self._views):
            if view := self._views.pop(user, None):
                view.close()
