"""An open store's file, models and backends, through which reading, adding and erasing all go."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock

from memsys.environment import Environment
from memsys.errors import InputError
from memsys.hosting import Host, is_concurrent
from memsys.models.engine import Engine
from memsys.protocols import Backend, supports
from memsys.store.calls import UserCalls
from memsys.store.file import StoreFile
from memsys.store.settings import DEFAULT_BACKEND, check_name, refuse_other
from memsys.store.tables import Transaction
from memsys.store.views import View, Views


class Access:
    def __init__(
        self, path: Path, named: Mapping[str, str], engine: Engine | None, device: str, dtype: str
    ) -> None:
        """`named` are the settings that the user gave. The others come from the file."""
        self.file, self.settings = StoreFile(path), dict(named)
        with self.reading() as stored:
            self.settings = {"backend": DEFAULT_BACKEND} | stored.settings() | self.settings
        self.calls = UserCalls(self.file)
        model = engine or self.settings.get("model")
        self.environment = Environment(model, device=device, dtype=dtype, cache=self.calls)
        self.views = Views()
        self.lock = RLock()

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
    def writing(self) -> Iterator[Transaction]:
        with self.file.writing() as stored:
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
        """As `viewing`, and saves the vectors and blocks that the file lacked."""
        with self.viewing(user) as view:
            yield view
            if self.calls.has_news:
                with suppress(InputError), self.writing() as stored:  # It may be read-only.
                    if stored.version(user) == view.version:
                        self.calls.save(stored)
                        if not view.was_used:
                            self.calls.drop_outdated_blocks(stored)

    def loaded(self, user: str) -> View:
        with self.reading() as stored:
            state = stored.version(user), stored.memories(user), stored.journal(user)
        return View.of(self.backend(), *state)

    def blank(self, version: str | None = None) -> View:
        return View(self.backend(), version, {})

    def backend(self) -> Backend:
        spec = self.settings["backend"]
        if not supports(factory := self.environment.parts.find("backend", spec).factory, Backend):
            raise InputError(f"'{spec}' is a control, and no backend for a store.")
        if is_concurrent(factory):
            return Host(self.environment, spec).open()
        backend: Backend = self.environment.build("backend", spec)
        return backend

    @property
    def has_embedder(self) -> bool:
        return bool(self.environment.pool.embedders)
