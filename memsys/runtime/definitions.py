"""Classes and factories that a program passes in place of SPECs.

They may have no source file, as in a notebook. So a run knows that one has changed by a fingerprint of its
bytecode, and of the values and helpers that it refers to.
"""

import inspect
import re
import sys
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from memsys.io.files import sha256
from memsys.records import stable_id
from memsys.runtime.plugins import Plugin

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_before_runs: dict[str, str] = {}  # From a fingerprint after a run to the one before it.


class Definitions(dict[str, Plugin]):
    """By the SPEC that stands for each."""

    def add(self, factory: Callable[..., Any]) -> str:
        inner = _unwrapped(factory)
        spec = plain = re.sub(r"[^\w.]", "", f"{inner.__module__}.{_name(inner)}")
        while spec in self:
            spec = f"{plain}-{sum(taken.startswith(plain) for taken in self) + 1}"
        found = _fingerprint(factory)
        self[spec] = Plugin(factory, {spec: _before_runs.get(found, found)})
        return spec

    def excuse_changes(self) -> None:
        """After a run. What it has changed, such as a counter or a memo of the class, is no edit."""
        for spec, plugin in self.items():
            _before_runs[_fingerprint(plugin.factory)] = plugin.code[spec]


def display_name(factory: Callable[..., Any]) -> str:
    keywords = factory.keywords.items() if isinstance(factory, partial) else ()
    options = ",".join(f"{key}={_ADDRESS.sub('', str(value))}" for key, value in keywords)
    return f"{_name(_unwrapped(factory))}:{options}".removesuffix(":")


def _unwrapped(factory: Callable[..., Any]) -> Callable[..., Any]:
    return factory.func if isinstance(factory, partial) else factory


def _name(factory: object) -> str:
    return str(getattr(factory, "__name__", type(factory).__name__)).strip("<>")


def _fingerprint(factory: Callable[..., Any]) -> str:
    """What the factory's own module defines counts by its content, and anything else by its source file."""
    home = _unwrapped(factory).__module__
    seen: dict[int, object] = {}

    def described(value: Any) -> object:
        if value is None or isinstance(value, str | bytes | int | float):
            return value
        if isinstance(value, tuple):
            return list(map(described, value))
        if isinstance(value, set | frozenset):
            return sorted(map(repr, map(described, value)))
        if id(value) in seen:
            return "again"
        seen[id(value)] = value
        parts = _parts(value, home)
        return _ADDRESS.sub("", repr(value)) if parts is None else list(map(described, parts))

    return stable_id(described(factory))


def _parts(value: Any, home: str) -> list[object] | None:
    """What decides how the value behaves. None if its `repr` is all that is known."""
    if isinstance(value, list):
        return value
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, cached_property):
        return [value.func]
    if isinstance(value, ModuleType):
        file = Path(vars(value).get("__file__") or "")
        return [value.__name__, sha256(file) if value.__name__ != home and file.is_file() else None]
    if callable(value) and not inspect.isclass(value) and (inner := inspect.unwrap(value)) is not value:
        return [inner]
    if isinstance(value, classmethod):
        return [value.__func__]
    if isinstance(value, FunctionType | type) and value.__module__ != home:
        return [value.__qualname__, sys.modules.get(value.__module__)]
    if isinstance(value, FunctionType):
        names = sorted(_names(value.__code__) & value.__globals__.keys())
        used = [value.__globals__[name] for name in names]
        closure = [cell.cell_contents for cell in value.__closure__ or () if cell != CellType()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, used, closure]
    if isinstance(value, type):
        # Python's own entries, such as `__firstlineno__` and caches, change without an edit.
        members = vars(value).items()
        return [value.__bases__, *((k, v) for k, v in members if not k.startswith("__") or callable(v))]
    if type(value).__module__ == home and hasattr(value, "__dict__"):
        return [type(value), vars(value)]
    return None


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(one) for one in code.co_consts if isinstance(one, CodeType)))
