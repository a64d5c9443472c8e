"""Loads outside code, and records what it consists of so that a run can tell when it has changed."""

import ast
import inspect
import pkgutil
import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import invalidate_caches
from importlib.util import cache_from_source
from pathlib import Path
from types import ModuleType
from typing import Any

from memsys.errors import SetupError, unknown_name
from memsys.io.files import sha256
from memsys.records import stable_id

_loaded: dict[str, dict[Path, str]] = {}  # By module: the hashes of the files that it was imported from.
_folders: list[str] = []  # Those that plug-ins have added to `sys.path`.


@dataclass(frozen=True)
class Plugin:
    factory: Callable[..., Any]
    code: dict[str, str]
    """Hashes of its source files, by name. Empty for a built-in."""
    helpers: dict[str, Path] = field(default_factory=dict)
    """The folder of each module that a plug-in file imports from beside it."""


def from_entry_point(target: str) -> Plugin:
    package = pkgutil.resolve_name(target).__module__.partition(".")[0]
    top = Path(inspect.getfile(sys.modules[package]))
    files = sorted(top.parent.rglob("*.py")) if top.name == "__init__.py" else [top]
    hashes = {file: sha256(file) for file in files}
    _forget_if_edited({package: hashes, re.split("[.:]", target)[0]: hashes})
    code = {f"{target} {file.relative_to(top.parent)}": digest for file, digest in hashes.items()}
    return Plugin(pkgutil.resolve_name(target), code)


def from_file(file: str, class_name: str) -> Plugin:
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise SetupError(f"No such plug-in file: {file}")
    hashes = {source: sha256(source) for source in sources(path)}
    helpers: dict[str, dict[Path, str]] = {}
    for source in list(hashes)[1:]:
        helpers.setdefault(Path(source.relative_to(path.parent).parts[0]).stem, {})[source] = hashes[source]
    name = f"memsys_plugin_{stable_id(str(path))}"
    # A folder that is named like an installed package, such as `numpy`, is not what Python has imported.
    _forget_if_edited(
        {name: hashes} | {key: files for key, files in helpers.items() if _is_helper(key, files)}
    )
    _search_beside(path)
    module = sys.modules.get(name) or _import(name, path)
    if not hasattr(module, class_name):
        classes = [key for key, value in vars(module).items() if inspect.isclass(value)]
        raise unknown_name(f"class in {file}", class_name, classes)
    code = {
        str(Path(file).parent / source.relative_to(path.parent)): digest for source, digest in hashes.items()
    }
    return Plugin(getattr(module, class_name), code, dict.fromkeys(helpers, path.parent))


def refuse_clashing_helpers(plugins: Iterable[Plugin]) -> None:
    folders: dict[str, Path] = {}
    for name, folder in (helper for plugin in plugins for helper in plugin.helpers.items()):
        if folders.setdefault(name, folder) != folder:
            raise SetupError(
                f"Plug-ins in {folders[name]} and {folder} each import their own '{name}', "
                "but Python would give both the same one. Rename one, or run them separately."
            )


def _forget_if_edited(modules: Mapping[str, dict[Path, str]]) -> None:
    """A plug-in's modules all go together, since each may hold on to another's old classes."""
    if any(_is_edited(name, hashes) for name, hashes in modules.items()):
        for name in [name for name in sys.modules if name.partition(".")[0] in modules]:
            del sys.modules[name]
        # Python's bytecode cache misses an edit that keeps the size and the second.
        for source in (source for hashes in modules.values() for source in hashes):
            with suppress(OSError):
                Path(cache_from_source(str(source))).unlink()
        invalidate_caches()
    _loaded.update(modules)


def _is_edited(name: str, hashes: dict[Path, str]) -> bool:
    if name in _loaded:
        return _loaded[name] != hashes
    # The program has imported it by itself, at about the time of its bytecode.
    compiled = ((source, Path(cache_from_source(str(source)))) for source in hashes)
    return name in sys.modules and any(
        cached.exists() and source.stat().st_mtime > cached.stat().st_mtime for source, cached in compiled
    )


def _is_helper(name: str, files: Collection[Path]) -> bool:
    origin = getattr(sys.modules.get(name), "__file__", None)
    return origin is None or Path(origin).resolve() in (*files, *_loaded.get(name, ()))


def _search_beside(path: Path) -> None:
    """After the installed packages, and before the folders of earlier plug-ins."""
    if (folder := str(path.parent)) in _folders or folder not in sys.path:
        _folders[:] = dict.fromkeys([folder, *_folders])
        sys.path[:] = [*(entry for entry in sys.path if entry not in _folders), *_folders]


def _import(name: str, path: Path) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


def sources(path: Path) -> list[Path]:
    """The file and all that it imports from beside it, be it only inside a function."""
    found = [path]
    for source in found:
        for name in sorted(_imported_names(source) - {"memsys"}):
            files = [*path.parent.glob(f"{name}.py"), *sorted((path.parent / name).rglob("*.py"))]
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
