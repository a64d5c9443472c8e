"""Builds parts from their SPECs, and keeps track of the outside code and files that they rest on."""

import inspect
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


class Parts:
    """Each plug-in is loaded once, so an edit shows in the next `Parts` and not in the middle of a run."""

    def __init__(self, timeout: float, defined: Mapping[str, Plugin] | None = None) -> None:
        """`defined` are the classes and factories that a program gave in place of SPECs."""
        self.timeout, self.defined = timeout, defined or {}
        self.shared: dict[tuple[Hashable, ...], Any] = {}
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
        if registry.is_built_in(kind, registry.parse(spec)[0]):
            with untimed():
                return self._built_in(kind, spec, arguments)
        try:
            with guarded(self.timeout):
                plugin = self.find(kind, spec)
                if spec in self.defined:
                    part = _called(plugin.factory, arguments)
                    registry.require_methods(kind, spec, part)
                    return part
                return plugin.factory(*arguments, **registry.converted_options(kind, spec, plugin.factory))
        except Exception as error:
            if kind in ("backend", "extractor", "updater", "retriever") or isinstance(error, InputError):
                raise  # These are built for each user, so the fault may be one user's.
            raise cannot_construct(spec, error) from error

    def _built_in(self, kind: Kind, spec: str, arguments: tuple[object, ...]) -> Any:
        factory, (name, _) = self.find(kind, spec).factory, registry.parse(spec)
        options = registry.converted_options(kind, spec, factory)
        part = factory(*arguments, *([Path(name)] if registry.is_path(kind, name) else []), **options)
        if kind != "benchmark":  # A benchmark hashes its own data.
            for path in (value for value in options.values() if isinstance(value, Path)):
                if str(path) not in self._files:
                    self._files[str(path)] = sha256(path.expanduser())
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
    """A program's own class or factory need not take the context."""
    try:
        inspect.signature(factory).bind_partial(*arguments)
    except TypeError:
        return factory()
    return factory(*arguments)
