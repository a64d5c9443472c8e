"""Builds parts from their SPECs, and keeps track of the outside code and files that they rest on."""

import inspect
import threading
from collections.abc import Callable, Hashable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from memsys.errors import InputError, SetupError
from memsys.io.files import sha256
from memsys.runtime import registry
from memsys.runtime.plugins import Plugin, refuse_clashing_helpers
from memsys.runtime.registry import Kind
from memsys.runtime.timeouts import Guard, guarded, untimed

_FOR_EACH_USER = ("backend", "extractor", "updater", "retriever")  # A fault in building one costs one user.


class Parts:
    """Each plug-in is loaded once, so an edit shows in the next `Parts` and not in the middle of a run."""

    def __init__(self, timeout: float, defined: Mapping[str, Plugin] | None = None) -> None:
        """`defined` are the classes and factories that a program gave in place of SPECs."""
        self.timeout, self.defined = timeout, defined or {}
        self.shared: dict[tuple[Hashable, ...], Any] = {}
        self.made_in_threads: set[tuple[Hashable, ...]] = set()
        """The keys of what was shared from behind a bridge."""
        self.sharing = threading.RLock()
        self._found: dict[tuple[Kind, str], Plugin] = {}
        self._files: dict[str, str] = {}

    def find(self, kind: Kind, spec: str) -> Plugin:
        if (key := (kind, registry.parse(spec)[0])) not in self._found:
            with untimed() if registry.is_built_in(*key) else guarded(self.timeout):  # It runs the file.
                plugin = self.defined.get(spec) or registry.find(*key)
            refuse_clashing_helpers([*self._found.values(), plugin])
            self._found[key] = plugin
        return self._found[key]

    def build(self, kind: Kind, spec: str, *arguments: object) -> Any:
        plugin, (name, _) = self.find(kind, spec), registry.parse(spec)
        try:
            with guarded(self.timeout) if plugin.code else untimed():
                if spec in self.defined:
                    part = _called(plugin.factory, arguments)
                    registry.require_methods(kind, spec, part)
                    return part
                options = registry.converted_options(kind, spec, plugin.factory)
                path = [Path(name)] if registry.is_path(kind, name) else []
                part = plugin.factory(*arguments, *path, **options)
        except Exception as error:
            if not plugin.code or kind in _FOR_EACH_USER or isinstance(error, InputError):
                raise
            raise cannot_construct(spec, error) from error
        # A benchmark hashes its own data, and a plug-in backend may write to the files that it names.
        if kind != "benchmark" and not (plugin.code and kind in _FOR_EACH_USER):
            for file in (value for value in options.values() if isinstance(value, Path)):
                if str(file) not in self._files and file.expanduser().is_file():
                    self._files[str(file)] = sha256(file.expanduser())
        return part

    def code(self, kind: Kind | None = None) -> dict[str, str]:
        """Hashes of the source of the plug-ins so far: of one kind, or of all and of the files in options."""
        found = (plugin for key, plugin in self._found.items() if kind in (None, key[0]))
        hashes = {name: digest for plugin in found for name, digest in plugin.code.items()}
        return hashes if kind else hashes | self._files

    def guard(self) -> AbstractContextManager[None]:
        """For a call that may reach a plug-in: a hang or an exit in it becomes a `Failure`."""
        return guarded(self.timeout) if any(plugin.code for plugin in self._found.values()) else nullcontext()

    def guard_of(self, kind: Kind) -> Guard | None:
        """None if all parts of that kind are built in."""
        return self.guard if self.code(kind) else None


def cannot_construct(spec: str, error: Exception) -> SetupError:
    return SetupError(f"Cannot construct '{spec}': {type(error).__name__}: {error}")


def _called(factory: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
    """A program's class or factory need not take the context, and never gets it in place of a default."""
    parameters = inspect.signature(factory).parameters
    first = next(iter(parameters.values()), None)
    if first and first.kind not in (first.KEYWORD_ONLY, first.VAR_KEYWORD) and first.default is first.empty:
        return factory(*arguments)
    by_name = zip(("context", "selection"), arguments, strict=False)
    return factory(**{name: argument for name, argument in by_name if name in parameters})
