"""Classes and factories that a program passes in place of SPECs.

They may have no source file, as in a notebook. So a run knows that one has changed by a fingerprint of its
bytecode, and of the values and helpers that it refers to.
"""

import inspect
import re
import sys
from collections.abc import Callable
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from secrets import token_hex
from textwrap import shorten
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
        """The SPEC is like a call, as in `Mine(depth=3)`, so it is never a registered name or a path."""
        call = re.sub(r"[:/\\]", " ", f"{_name(_unwrapped(factory))}({_options(factory)})")
        spec = next(one for n in count(1) if (one := call if n == 1 else f"{call} {n}") not in self)
        found = _fingerprint(factory)
        self[spec] = Plugin(factory, {spec: _before_runs.get(found, found)})
        return spec

    def excuse_changes(self) -> None:
        """After a run. What it has changed, such as a counter or a memo of the class, is no edit."""
        for spec, plugin in self.items():
            _before_runs[_fingerprint(plugin.factory)] = plugin.code[spec]


def display_name(factory: Callable[..., Any]) -> str:
    return f"{_name(_unwrapped(factory))}:{_options(factory)}".removesuffix(":")


def _options(factory: Callable[..., Any]) -> str:
    keywords = factory.keywords.items() if isinstance(factory, partial) else ()
    return ",".join(f"{key}={_short(value)}" for key, value in keywords)


def _short(value: object) -> str:
    return _name(value) if callable(value) else shorten(_ADDRESS.sub("", str(value)), 60, placeholder="...")


def _unwrapped(factory: Callable[..., Any]) -> Callable[..., Any]:
    return factory.func if isinstance(factory, partial) else factory


def _name(factory: object) -> str:
    return str(getattr(factory, "__name__", type(factory).__name__)).strip("<>")


def _fingerprint(factory: Callable[..., Any]) -> str:
    """A library's classes and functions count by their source file, and all else by its content."""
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

    try:
        return stable_id(described(factory))
    except RecursionError:  # What cannot be described counts as changed.
        return token_hex(8)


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
    if isinstance(value, FunctionType | type) and _is_imported(value, home):
        return [value.__qualname__, sys.modules.get(value.__module__)]
    if isinstance(value, FunctionType):
        names = sorted(_names(value.__code__))
        used = [value.__globals__[name] for name in names if name in value.__globals__]
        # Such as `config.DEPTH`, which a program may set without touching the file.
        settings = (
            vars(module).get(name) for module in used if isinstance(module, ModuleType) for name in names
        )
        used += [setting for setting in settings if isinstance(setting, str | int | float | tuple)]
        closure = [cell.cell_contents for cell in value.__closure__ or () if cell != CellType()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, used, closure]
    if isinstance(value, type):
        # Python's own entries, such as `__firstlineno__` and caches, change without an edit.
        members = vars(value).items()
        return [value.__bases__, *((k, v) for k, v in members if not k.startswith("__") or callable(v))]
    if hasattr(type(value), "tolist"):  # An array's `repr` leaves out its middle.
        return [stable_id(value.tolist())]
    says_nothing = repr(value) == object.__repr__(value)
    if hasattr(value, "__dict__") and (says_nothing or not _is_imported(type(value), home)):
        return [type(value), vars(value)]
    return None


def _is_imported(value: FunctionType | type, home: str) -> bool:
    """Whether another module's file says all about it, which it does not of a lambda or a closure."""
    module = sys.modules.get(value.__module__)
    is_elsewhere = module is not None and module not in (sys.modules.get(home), sys.modules["__main__"])
    return is_elsewhere and "<" not in value.__qualname__


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(one) for one in code.co_consts if isinstance(one, CodeType)))
