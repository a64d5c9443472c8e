"""Loads outside code, and records what it consists of so that a run can tell when it has changed."""

import ast
import inspect
import pkgutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from memsys.errors import InputError, unknown_name
from memsys.io.files import sha256
from memsys.records import stable_id

_helpers: dict[str, Path] = {}  # What plug-in files import from beside them, by module name.


@dataclass(frozen=True)
class Plugin:
    factory: Callable[..., Any]
    code: dict[str, str]
    """Hashes of its source files, by name. Empty for a built-in."""


def from_entry_point(target: str) -> Plugin:
    factory = pkgutil.resolve_name(target)
    top = Path(inspect.getfile(sys.modules[factory.__module__.partition(".")[0]]))
    files = sorted(top.parent.rglob("*.py")) if top.name == "__init__.py" else [top]
    return Plugin(factory, {f"{target} {file.relative_to(top.parent)}": sha256(file) for file in files})


def from_file(file: str, class_name: str) -> Plugin:
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"No such plug-in file: {file}")
    sources = _sources(path)
    module = _import(path)
    if not hasattr(module, class_name):
        classes = [key for key, value in vars(module).items() if inspect.isclass(value)]
        raise unknown_name(f"class in {file}", class_name, classes)
    code = {str(Path(file).parent / source.relative_to(path.parent)): sha256(source) for source in sources}
    return Plugin(getattr(module, class_name), code)


@cache
def _import(path: Path) -> ModuleType:
    module = ModuleType(f"memsys_plugin_{stable_id(str(path))}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.path.append(str(path.parent))
    # Compiled here because Python's bytecode cache misses an edit that keeps the size and the second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _sources(path: Path) -> list[Path]:
    """The file and all that it imports from beside it, be it only inside a function."""
    found = [path]
    for source in found:
        for name in sorted(_imported_names(source) - {"memsys"}):
            beside = path.parent / name
            files = [*path.parent.glob(f"{name}.py"), *sorted(beside.rglob("*.py"))]
            if files and _helpers.setdefault(name, beside) != beside:
                raise InputError(
                    f"Plug-ins in {_helpers[name].parent} and {path.parent} each import their own '{name}', "
                    "but Python would give both the same one. Rename one, or run them separately."
                )
            found += [file for file in files if file not in found]
    return found


def _imported_names(source: Path) -> set[str]:
    names = []
    for node in ast.walk(ast.parse(source.read_bytes(), source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return {name.partition(".")[0] for name in names}
