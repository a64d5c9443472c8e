"""Memory that lasts: many users in one SQLite file, which several processes can share."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self

from memsys.context import Context
from memsys.errors import InputError
from memsys.io.chats.settings import ReadSettings
from memsys.io.dates import moment
from memsys.models.engine import Engine
from memsys.readers.budget import BUDGET
from memsys.records import Memory, Turn
from memsys.store import erasing
from memsys.store.access import Access
from memsys.store.adding import add
from memsys.store.erasing import Erased
from memsys.store.erasure import earlier_versions
from memsys.store.ingestion import Ingested, ingest
from memsys.store.settings import anchored, anchored_spec, check_name
from memsys.store.tables import Entry

Fields = Mapping[str, str | None] | Iterable[str] | None


class Trace(NamedTuple):
    """Where a memory came from and what became of it, as `Store.trace` returns it."""

    memory: Memory
    evidence: list[Turn]
    """The turns that it came from, except those that have been erased."""
    earlier: list[Memory]
    """The memories that it replaced, the latest first."""
    successor: Memory | None
    """The memory that replaced or retracted it, if there is one."""


class Store:
    """Persistent memory for many users, in one SQLite file. It can be used in a `with` statement.

    `backend` (a SPEC) and `model` are needed only to create a store. An existing store refuses any but its
    own. If the file names a plug-in or a server that you have not used, memsys asks first, or warns if there
    is no terminal. `trust_code` skips that.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        backend: str | None = None,
        model: str | Engine | None = None,
        *,
        device: str = "auto",
        dtype: str = "auto",
        trust_code: bool = False,
    ) -> None:
        if not isinstance(backend, str | None):
            raise InputError(
                "A store must open again later, so its backend is a SPEC, such as file.py:Class."
            )
        named = {"backend": anchored_spec(backend)} if backend else {}
        if model:
            named["model"] = anchored(model) if isinstance(model, str) else model.identity(None)
        engine = None if isinstance(model, str) else model
        self._access = Access(Path(path).expanduser().absolute(), named, engine, device, dtype, trust_code)
        with self._access.reading() as stored:
            if stored.unscrubbed():
                message = "An erasure in %s has not finished rewriting the file. The next `erase` does that."
                logging.getLogger("memsys").warning(message, path)

    @property
    def context(self) -> Context:
        """The context that holds the store's models."""
        self._access.confirm()
        return self._access.environment.context

    def ingest(
        self,
        user: str,
        *files: str | PathLike[str],
        progress: bool = False,
        map: Fields = None,
        timezone: str | None = None,
    ) -> Ingested:
        """Add chat exports to a user's memory, oldest conversation first. Turns that it has are skipped.

        `map` says which column or key is which, as in `{"user": "userId", "time": "sent_at"}`. Unix times are
        read in `timezone`, such as `"Europe/Berlin"`.
        """
        check_name(user)
        with self._access.lock:
            return ingest(self._access, user, files, ReadSettings.of(map, timezone), progress)

    def ingest_all(
        self,
        *files: str | PathLike[str],
        progress: bool = False,
        map: Fields = None,
        timezone: str | None = None,
    ) -> Ingested:
        """Like `ingest`, for every user that the files name. A chat without a user is counted and skipped."""
        with self._access.lock:
            return ingest(self._access, None, files, ReadSettings.of(map, timezone), progress)

    def observe(
        self, user: str, turns: Sequence[Turn], *, given: Sequence[Memory] = (), era: str | None = None
    ) -> int:
        """Store the turns whose ids are new, and return their number. They are on disk when it returns.

        `given` are the memories that the assistant saw when it wrote these replies, so that erasing one of
        them also erases the replies. `era` is the value of `Store.era` from before they were recalled. With
        it, the replies are not stored if something has been erased since.
        """
        if len({turn.id for turn in turns}) < len(set(turns)):
            raise InputError("Two different turns have the same id.")
        recalled = tuple(dict.fromkeys(key for memory in given for key in memory.evidence))
        entries = [Entry(turn, turns[0].id, recalled if turn.role == "assistant" else ()) for turn in turns]
        with self._access.serving(user):
            return add(self._access, user, entries, era)

    def era(self, user: str) -> str | None:
        """Return a token that changes whenever something of this user's is erased."""
        with self._access.serving(user), self._access.reading() as stored:
            return stored.era(user)

    def recall(self, user: str, query: str, k: int = 10) -> list[Memory]:
        """Return up to `k` memories for a query, best first."""
        if k < 1 or not query.strip():
            raise InputError("Recall needs a query, and a k of at least 1.")
        with self._access.serving(user), self._access.searching(user) as view:
            return list(view.recall_now(query, max(k, BUDGET))[:k]) if view.version else []

    def memories(self, user: str, *, past: bool = False, recallable: bool = False) -> list[Memory]:
        """Return what the store now believes about the user, oldest first.

        `past` adds the memories that were replaced or retracted. `recallable` adds whatever else `recall` can
        return, such as the assistant's turns.
        """
        with self._access.serving(user), self._access.listing(user) as view:
            held = view.history() if past else []
            held += view.recallable() if recallable else view.backend.memories()
        if all(memory.time for memory in held):
            held.sort(key=lambda memory: moment(memory.time) if memory.time else 0)
        return held

    def turns(self, user: str) -> list[Turn]:
        """Return every turn that is kept of this user, whether or not a memory came from it."""
        with self._access.serving(user), self._access.reading() as stored:
            return [entry.turn for entry in stored.journal(user)]

    def users(self) -> list[str]:
        """Return the names of all users, sorted."""
        with self._access.reading() as stored:
            return stored.users()

    def trace(self, user: str, memory_id: str) -> Trace:
        """Return a memory with its evidence and its history."""
        with self._access.serving(user), self._access.listing(user) as view:
            with self._access.reading() as stored:
                journal = stored.journal(user)
            memory, everything = view.find(user, memory_id.strip(), journal), view.everything()
        evidence = [entry.turn for entry in journal if entry.turn.id in memory.evidence]
        successor = next((other for other in everything if other.id == memory.superseded_by), None)
        return Trace(memory, evidence, earlier_versions(memory, everything), successor)

    def erase(self, user: str, memory_id: str) -> Erased:
        """Permanently erase a memory, its earlier versions, its turns, and the model calls about them.

        The id may also be that of a turn.
        """
        with self._access.serving(user):
            return erasing.erase(self._access, user, memory_id.strip())

    def erase_user(self, user: str) -> None:
        """Permanently erase everything that the store holds about a user."""
        with self._access.serving(user):
            erasing.erase_user(self._access, user)

    def close(self) -> None:
        """Close the backends. Every change has already been saved."""
        with self._access.lock:
            self._access.views.drop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
