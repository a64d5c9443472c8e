"""Memory that lasts: many users in one SQLite file, which several processes can share.

A writer works without a lock, and commits only if the user's version is still the one that it started
from. Otherwise it starts again. So a slow model blocks nobody, and no update is lost.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from os import PathLike
from pathlib import Path
from threading import RLock
from typing import NamedTuple, Self

from memsys.environment import Environment
from memsys.errors import Failure, InputError
from memsys.hosting import Host, is_concurrent
from memsys.io.dates import moment
from memsys.models.engine import Engine
from memsys.protocols import Backend, supports
from memsys.readers.budget import BUDGET
from memsys.records import Memory, Turn
from memsys.runtime.usage import Usage, metering
from memsys.store.calls import UserCalls
from memsys.store.erasure import earlier_versions, new_entries, plan_erasure
from memsys.store.file import Entry, StoreFile, Transaction
from memsys.store.ingestion import Add, Ingested, check_name, ingest
from memsys.store.settings import DEFAULT_BACKEND, anchored, anchored_spec, refuse_other
from memsys.store.views import View, Views

_ANY_QUERY = "memory"  # A search makes a backend embed what it holds.
_EVERYTHING = 10**9


class Trace(NamedTuple):
    memory: Memory
    evidence: list[Turn]
    """Those that have not been erased."""
    earlier: list[Memory]
    """What it replaced, the latest first."""
    successor: Memory | None


class Erased(NamedTuple):
    memories: list[Memory]
    turns: int
    remaining: list[Memory]
    """Memories of other things, which rested on the same turns."""


class Store:
    """`backend` and `model` are needed only for a new store. Others than its own are refused."""

    def __init__(
        self,
        path: str | PathLike[str],
        backend: str | None = None,
        model: str | Engine | None = None,
        *,
        device: str = "auto",
        dtype: str = "auto",
    ) -> None:
        if not isinstance(backend, str | None):
            raise InputError(
                "A store must open again later, so its backend is a SPEC, such as file.py:Class."
            )
        self._file = StoreFile(Path(path).expanduser().absolute())
        self._settings = {"backend": anchored_spec(backend)} if backend else {}
        if model:
            self._settings["model"] = anchored(model) if isinstance(model, str) else model.identity(None)
        with self._reading() as stored:
            self._settings = {"backend": DEFAULT_BACKEND} | stored.settings() | self._settings
        self._calls = UserCalls(self._file)
        named = self._settings.get("model") if model is None or isinstance(model, str) else model
        self._environment = Environment(named, device=device, dtype=dtype, cache=self._calls)
        self.context = self._environment.context
        self._views = Views()
        self._lock = RLock()

    def ingest(self, user: str, *files: str | PathLike[str], progress: bool = False) -> Ingested:
        """Takes in exports, oldest conversation first. Turns that the user already has are left out."""
        check_name(user)
        return self._ingest(user, files, progress)

    def ingest_all(self, *files: str | PathLike[str], progress: bool = False) -> Ingested:
        """As `ingest`, for every user that the files name. A chat that names none is counted and left out."""
        return self._ingest(None, files, progress)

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
        with self._serving(user):
            return self._add(user, entries, era)

    def era(self, user: str) -> str | None:
        """It changes whenever something of the user's is erased."""
        with self._serving(user), self._reading() as stored:
            return stored.era(user)

    def recall(self, user: str, query: str, k: int = 10) -> list[Memory]:
        """Up to `k` memories, best first."""
        if k < 1 or not query.strip():
            raise InputError("Recall needs a query, and a k of at least 1.")
        with self._serving(user), self._viewing(user) as view:
            found = list(view.recall_now(query, max(k, BUDGET))[:k]) if view.version else []
            if len(self._calls.unsaved) > 1:  # More than the query: vectors that the file lacked.
                with suppress(InputError), self._writing() as stored:  # It may be read-only.
                    if stored.version(user) == view.version:
                        stored.add_calls(user, self._calls.unsaved)
        return found

    def memories(self, user: str, *, past: bool = False) -> list[Memory]:
        """Oldest first. With `past`, also those that were replaced or retracted."""
        with self._serving(user), self._viewing(user) as view:
            held = view.everything() if past else list(view.backend.memories())
        if all(memory.time for memory in held):
            held.sort(key=lambda memory: moment(memory.time) if memory.time else 0)
        return held

    def users(self) -> list[str]:
        with self._reading() as stored:
            return stored.users()

    def trace(self, user: str, memory_id: str) -> Trace:
        """A memory with its evidence and its history."""
        with self._serving(user), self._viewing(user) as view:
            memory, everything = _find(view, user, memory_id), view.everything()
            with self._reading() as stored:
                evidence = [entry.turn for entry in stored.journal(user) if entry.turn.id in memory.evidence]
        successor = next((other for other in everything if other.id == memory.superseded_by), None)
        return Trace(memory, evidence, earlier_versions(memory, everything), successor)

    def erase(self, user: str, memory_id: str) -> Erased:
        """For good, with its earlier versions, the turns that it rests on, and the model calls about them."""
        with self._serving(user):
            while not (erased := self._try_to_erase(user, memory_id)):
                pass
            self._file.scrub()
        return erased

    def erase_user(self, user: str) -> None:
        with self._serving(user):
            if user not in self.users():
                raise InputError(f"{self._file.path} has no user '{user}'.")
            self._views.drop(user)
            with self._writing() as stored:
                stored.delete_user(user)
            self._file.scrub()

    def close(self) -> None:
        """Frees the backends. Nothing is unsaved."""
        with self._lock:
            self._views.drop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _ingest(self, user: str | None, files: Sequence[str | PathLike[str]], progress: bool) -> Ingested:
        with self._lock:
            blank = self._blank()  # First, so that a wrong SPEC is refused before large files are read.
            blank.close()
            return ingest(
                user, files, partial(self._adding, blank.appends_only), blank.appends_only, progress
            )

    @contextmanager
    def _adding(self, appends_only: bool, user: str) -> Iterator[Add]:
        added = 0

        def add(entries: Sequence[Entry]) -> int:
            nonlocal added
            added += (new := self._add(user, entries))
            return new

        with self._serving(user):
            yield add
            if added and self._environment.pool.embedders and not appends_only:
                self.recall(user, _ANY_QUERY)

    def _add(self, user: str, entries: Sequence[Entry], era: str | None = None) -> int:
        while True:
            with self._reading() as stored:
                version = stored.version(user)
                new = new_entries(stored, user, entries, era)
            if not new:
                return 0
            view, is_whole = self._for_writing(user, version)
            with metering(Usage(), passed_on=True) as usage, view.closed_on_error():
                view.observe(new)
            if len(usage.failed_calls) >= usage.model_calls > 0:  # Stored, they would never be read again.
                view.close()
                raise Failure("every_call_failed", usage.failed_calls[0])
            if usage.model_calls and self.context.model.is_fetched:
                self._settings.setdefault("model", self.context.model.name)
            if not is_whole and self._environment.pool.embedders:
                view.backend.recall(_ANY_QUERY, 1)
            changed, gone = view.changes()
            with self._writing() as stored:
                if is_current := stored.version(user) == version == view.version:
                    stored.append(user, new)
                    stored.change_memories(user, changed, gone)
                    stored.add_calls(user, self._calls.unsaved)
                    view.version = stored.new_version(user)
            if is_current and is_whole:
                self._views.put(user, view)
                self._calls.clear()
            else:
                view.close()
                if is_current or is_whole:  # Calls about an outdated state may be about erased text.
                    self._forget()
            if is_current:
                return len(new)

    def _for_writing(self, user: str, version: str | None) -> tuple[View, bool]:
        """A view, and whether it holds the user's earlier turns."""
        if view := self._views.take(user, version):
            return view, True
        if (blank := self._blank(version)).appends_only:
            return blank, False
        blank.close()
        return self._loaded(user), True

    def _try_to_erase(self, user: str, memory_id: str) -> Erased | None:
        with self._viewing(user) as view:
            memory, before = _find(view, user, memory_id), view.everything()
        self._views.drop(user)
        with self._reading() as stored:
            journal = stored.journal(user)
        erasure = plan_erasure(memory, before, journal, view.is_replayed)
        if view.is_replayed and not erasure.turns:  # The next replay would bring it back.
            raise InputError(
                "This backend does not say which turns that memory rests on. Only --all erases it."
            )
        gone = {one.id for one in erasure.memories}
        # Of the cached calls, only those stay that the backend asks for when it is made from what is left.
        self._forget()
        kept = [one for key, one in view.saved.items() if key not in gone]
        after = View.of(self._backend(), None, kept, erasure.applied_to(journal))
        with suppress(InputError):  # A missing model must not stand in the way of erasing.
            if self._environment.pool.embedders:
                after.backend.recall(_ANY_QUERY, 1)
        left = after.everything()
        after.close()
        with self._writing() as stored:
            if stored.version(user) != view.version:
                return None
            stored.redact(user, erasure.turns)
            stored.change_memories(user, (), gone)
            stored.add_calls(user, self._calls.unsaved)
            stored.keep_calls(user, self._calls.asked)
            stored.new_version(user, erased=True)
        values = {one.value for one in left}
        lost = {one.id: one for one in [memory, *before] if one is memory or one.value not in values}
        remaining = [one for one in left if not erasure.turns.keys().isdisjoint(one.evidence)]
        return Erased(list(lost.values()), len(erasure.turns), remaining)

    def _backend(self) -> Backend:
        spec = self._settings["backend"]
        if not supports(factory := self._environment.parts.find("backend", spec).factory, Backend):
            raise InputError(f"'{spec}' is a control, and no backend for a store.")
        if is_concurrent(factory):
            return Host(self._environment, spec).open()
        backend: Backend = self.context.build("backend", spec)
        return backend

    def _blank(self, version: str | None = None) -> View:
        return View(self._backend(), version, {})

    def _loaded(self, user: str) -> View:
        with self._reading() as stored:
            state = stored.version(user), stored.memories(user), stored.journal(user)
        return View.of(self._backend(), *state)

    @contextmanager
    def _viewing(self, user: str) -> Iterator[View]:
        with self._reading() as stored:
            version = stored.version(user)
        view = self._views.take(user, version) or self._loaded(user)
        with view.closed_on_error():
            yield view
        self._views.put(user, view)

    @contextmanager
    def _serving(self, user: str) -> Iterator[None]:
        check_name(user)
        with self._lock:
            self._calls.user = user
            try:
                yield
            finally:
                self._forget()

    def _forget(self) -> None:
        self._calls.clear()
        self._environment.pool.forget_texts()

    @contextmanager
    def _reading(self) -> Iterator[Transaction]:
        with self._file.reading() as stored:
            refuse_other(self._file.path, stored.settings(), self._settings)
            yield stored

    @contextmanager
    def _writing(self) -> Iterator[Transaction]:
        with self._file.writing() as stored:
            refuse_other(self._file.path, stored.settings(), self._settings)
            stored.add_settings(self._settings)
            yield stored


def _find(view: View, user: str, memory_id: str) -> Memory:
    key = memory_id.strip()
    if found := next((memory for memory in view.everything() if memory.id == key), None):
        return found
    # `embedding` recalls the assistant's turns too, without listing them.
    recalled: list[Memory] = view.backend.recall(_ANY_QUERY, _EVERYTHING) if view.version else []
    if found := next((memory for memory in recalled if memory.id == key), None):
        return found
    raise InputError(f"'{user}' has no memory with the id '{memory_id}'. `memsys memories` lists the ids.")
