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
    memory: Memory
    evidence: list[Turn]
    """Those that have not been erased."""
    earlier: list[Memory]
    """What it replaced, the latest first."""
    successor: Memory | None


class Store:
    """`backend` and `model` are needed only for a new store. Others than its own are refused.

    Before a plug-in file or a server that only the store names is used, memsys asks, or warns if there is no
    terminal. `trust_code` skips that.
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
        """The store's models."""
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
        """Takes in exports, oldest conversation first. Turns that the user already has are left out.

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
        """As `ingest`, for every user that the files name. A chat that names none is counted and left out."""
        with self._access.lock:
            return ingest(self._access, None, files, ReadSettings.of(map, timezone), progress)

    def observe(
        self, user: str, turns: Sequence[Turn], *, given: Sequence[Memory] = (), era: str | None = None
    ) -> int:
        """Stores the turns whose ids are new, and says how many. They are on the disk when it returns.

        `given` are the memories that the assistant had for these replies. Erasing one erases the replies.
        With the `era` in which they were recalled, the replies are left out if something was erased since.
        """
        if len({turn.id for turn in turns}) < len(set(turns)):
            raise InputError("Two different turns have the same id.")
        recalled = tuple(dict.fromkeys(key for memory in given for key in memory.evidence))
        entries = [Entry(turn, turns[0].id, recalled if turn.role == "assistant" else ()) for turn in turns]
        with self._access.serving(user):
            return add(self._access, user, entries, era)

    def era(self, user: str) -> str | None:
        """It changes whenever something of the user's is erased."""
        with self._access.serving(user), self._access.reading() as stored:
            return stored.era(user)

    def recall(self, user: str, query: str, k: int = 10) -> list[Memory]:
        """Up to `k` memories, best first."""
        if k < 1 or not query.strip():
            raise InputError("Recall needs a query, and a k of at least 1.")
        with self._access.serving(user), self._access.searching(user) as view:
            return list(view.recall_now(query, max(k, BUDGET))[:k]) if view.version else []

    def memories(self, user: str, *, past: bool = False, recallable: bool = False) -> list[Memory]:
        """What is held to be true of the user, oldest first.

        `past` adds what was replaced or retracted, and `recallable` whatever else `recall` can give, such as
        the assistant's turns.
        """
        with self._access.serving(user), self._access.listing(user) as view:
            held = view.history() if past else []
            held += view.recallable() if recallable else view.backend.memories()
        if all(memory.time for memory in held):
            held.sort(key=lambda memory: moment(memory.time) if memory.time else 0)
        return held

    def turns(self, user: str) -> list[Turn]:
        """The journal: every turn that is kept, whether or not a memory rests on it."""
        with self._access.serving(user), self._access.reading() as stored:
            return [entry.turn for entry in stored.entries(user)]

    def users(self) -> list[str]:
        """The names of all users, sorted."""
        with self._access.reading() as stored:
            return stored.users()

    def trace(self, user: str, memory_id: str) -> Trace:
        """A memory with its evidence and its history."""
        with self._access.serving(user), self._access.listing(user) as view:
            with self._access.reading() as stored:
                journal = stored.journal(user)
            memory, everything = view.find(user, memory_id.strip(), journal), view.everything()
        evidence = [entry.turn for entry in journal if entry.turn.id in memory.evidence]
        successor = next((other for other in everything if other.id == memory.superseded_by), None)
        return Trace(memory, evidence, earlier_versions(memory, everything), successor)

    def erase(self, user: str, memory_id: str) -> Erased:
        """For good, with its earlier versions, the turns that it rests on, and the model calls about them.

        The id may also be that of a turn.
        """
        with self._access.serving(user):
            return erasing.erase(self._access, user, memory_id.strip())

    def erase_user(self, user: str) -> None:
        """For good, with all that the store holds of them."""
        with self._access.serving(user):
            erasing.erase_user(self._access, user)

    def close(self) -> None:
        """Frees the backends. Nothing is unsaved."""
        with self._access.lock:
            self._access.views.drop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
