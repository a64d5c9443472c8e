"""The code, libraries and hardware that a run was made with."""

import ast
import platform
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from memsys.records import stable_id

_LIBRARIES = (
    "memsys",
    "torch",
    "transformers",
    "sentence-transformers",
    "peft",
    "llguidance",
    "faiss-cpu",
    "bm25s",
    "nltk",
)

_SOURCE = ("memsys", "memsys.benchmarks", "memsys.extractors", "memsys.retrievers")
_OUTSIDE_SAMPLES = ("analysis", "cli", "labelling", "reporting", "store", "training")


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


@cache
def source_hash() -> str:
    """Of the code that samples depend on: prompts and scorers change between commits of one version."""
    folders = [Path(spec.origin).parent for name in _SOURCE if (spec := find_spec(name)) and spec.origin]
    return code_hash(folders)


def code_hash(folders: Iterable[Path]) -> str:
    sources = {
        file
        for folder in folders
        for file in folder.rglob("*.py")
        if file.relative_to(folder).parts[0] not in _OUTSIDE_SAMPLES
    }
    return stable_id(sorted(stable_id(_statements(ast.parse(file.read_bytes()))) for file in sources))


def _statements(tree: ast.AST) -> list[str]:
    """Without comments, docstrings and layout. Every command waits for this, so it is one flat loop."""
    words: list[str] = []
    left: list[object] = [tree]
    while left:
        node = left.pop()
        if isinstance(node, ast.AST):
            words.append(type(node).__name__)
            left += [getattr(node, field, None) for field in node._fields]
        elif isinstance(node, list):
            kept = [one for one in node if not _is_docstring(one)]
            words.append(f"[{len(kept)}")
            left += kept
        else:
            words.append(repr(node))
    return words


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
