"""An open store's file, models and backends, through which reading, adding and erasing all go."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock

from memsys.environment import Environment
from memsys.errors import InputError
from memsys.hosting import Host, is_concurrent
from memsys.models.engine import Engine
from memsys.protocols import Backend, supports
from memsys.runtime import trust
from memsys.store.calls import UserCalls
from memsys.store.file import StoreFile
from memsys.store.pages import has_pages, read_pages, write_pages
from memsys.store.settings import DEFAULT_BACKEND, check_name, refuse_other, without_retriever
from memsys.store.tables import Transaction
from memsys.store.views import StoredRows, View, Views


class Access:
    def __init__(
        self,
        path: Path,
        named: Mapping[str, str],
        engine: Engine | None,
        device: str,
        dtype: str,
        trust_code: bool,
    ) -> None:
        """`named` are the settings that the user gave. The others come from the file."""
        self.file, self.settings = StoreFile(path), dict(named)
        with self.reading() as stored:
            self.settings = {"backend": DEFAULT_BACKEND} | stored.settings() | self.settings
        trust.record_named(*named.values())
        self._unconfirmed = [] if trust_code else [v for k, v in self.settings.items() if k not in named]
        self.calls = UserCalls(self.file)
        model = engine or self.settings.get("model")
        self.environment = Environment(model, device=device, dtype=dtype, cache=self.calls)
        self.views = Views()
        self.lock = RLock()

    def confirm(self) -> None:
        """Before the SPEC and the model that the file names are used. It may be someone else's."""
        while self._unconfirmed:
            trust.confirm(self._unconfirmed[0], self.file.path)
            del self._unconfirmed[0]

    @contextmanager
    def serving(self, user: str) -> Iterator[None]:
        check_name(user)
        with self.lock:
            self.calls.user = user
            try:
                yield
            finally:
                self.forget()

    def forget(self) -> None:
        self.calls.clear()
        self.environment.pool.forget_texts()

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        with self.file.reading() as stored:
            refuse_other(self.file.path, stored.settings(), self.settings)
            yield stored

    @contextmanager
    def writing(self, waits: bool = True) -> Iterator[Transaction]:
        with self.file.writing(waits) as stored:
            refuse_other(self.file.path, stored.settings(), self.settings)
            stored.add_settings(self.settings)
            yield stored

    @contextmanager
    def viewing(self, user: str) -> Iterator[View]:
        with self.reading() as stored:
            version = stored.version(user)
        view = self.views.take(user, version) or self.loaded(user)
        with view.closed_on_error():
            yield view
        self.views.put(user, view)

    @contextmanager
    def searching(self, user: str) -> Iterator[View]:
        """As `viewing`, and saves the indexes that the file lacked."""
        with self.viewing(user) as view:
            try:
                yield view
            except KeyboardInterrupt:
                self._save_indexes(user, view, are_whole=False)
                raise
            self._save_indexes(user, view, are_whole=not view.was_used)

    def _save_indexes(self, user: str, view: View, are_whole: bool) -> None:
        if self.calls.has_news:
            with suppress(InputError), self.writing(waits=False) as stored:  # It may be read-only or busy.
                if stored.version(user) == view.version:
                    if are_whole:
                        self.calls.drop_outdated_blocks(stored)
                    self.calls.save(stored)
                    write_pages(stored, user, view.backend)

    @contextmanager
    def listing(self, user: str) -> Iterator[View]:
        """As `viewing`, but not to search, so it can often do without code that the user does not know."""
        if not trust.is_trusted(spec := self.settings["backend"]):
            with self.reading() as stored:
                version, rows = stored.version(user), stored.memories(user)
                journal = [] if rows else stored.journal(user)
            if not journal:
                yield View.of(StoredRows(), version, rows, [])
                return
            plain = without_retriever(spec)
            if plain and trust.is_trusted(plain) and trust.is_trusted(self.settings.get("model", "")):
                yield View.of(self.environment.build("backend", plain), version, [], journal)
                return
        with self.viewing(user) as view:
            yield view

    def loaded(self, user: str) -> View:
        backend = self.backend()
        with _collector_paused():
            with self.reading() as stored:
                if has_pages(backend):
                    read_pages(stored, user, backend)
                    return View(backend, stored.version(user), {})
                state = stored.version(user), stored.memories(user), stored.journal(user)
            return View.of(backend, *state)

    def blank(self, version: str | None = None) -> View:
        return View(self.backend(), version, {})

    def backend(self) -> Backend:
        self.confirm()
        spec = self.settings["backend"]
        if not supports(factory := self.environment.parts.find("backend", spec).factory, Backend):
            raise InputError(
                f"'{spec}' is a control, which only serves as a baseline in a run. A store needs a backend."
            )
        if is_concurrent(factory):
            return Host(self.environment, spec).open()
        backend: Backend = self.environment.build("backend", spec)
        return backend

    @property
    def has_embedder(self) -> bool:
        return bool(self.environment.pool.embedders)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Python's would scan a large journal again and again as it is read, and double the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
