"""The direction of imports, as docs/architecture.md gives it."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
SWAPPABLE = ("benchmarks", "extractors", "retrievers")
LAYERS = (
    "_privacy errors records",
    "files guard protocols text times",
    "cues plugins progress scheduler spreadsheets",
    "registry usage",
    "models",
    "context",
    "grounding reader",
    "backends chats judging",
    "evaluation store",
    "__init__ analysis",
    "reporting",
    "running",
    "conformance training",
    "cli benchmarks extractors retrievers",
    "__main__",
)
LEVELS = {part: level for level, parts in enumerate(LAYERS) for part in parts.split()}


def imported_parts(source):
    """Also those imported inside a function, or only for types."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            for alias in node.names:
                top, *rest = f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".").split(".")
                if top == "memsys":
                    yield rest[0] if rest and rest[0] in LEVELS else "__init__"
                elif top in SWAPPABLE:
                    yield top


def test_every_way_of_importing_is_seen():
    source = "import memsys.cli\nfrom memsys import Turn, usage\ndef f():\n    from benchmarks.own import Own"
    assert list(imported_parts(source)) == ["cli", "__init__", "usage", "benchmarks"]


def test_a_part_imports_only_from_the_layers_below_it():
    parts = {file: file.relative_to(ROOT / "memsys").parts[0] for file in (ROOT / "memsys").rglob("*.py")}
    parts = {file: part.removesuffix(".py") for file, part in parts.items()}
    parts |= {file: folder for folder in SWAPPABLE for file in (ROOT / folder).rglob("*.py")}
    assert set(parts.values()) == LEVELS.keys()
    upward = [
        f"{file.relative_to(ROOT)} imports {other}"
        for file, part in parts.items()
        for other in imported_parts(file.read_bytes())
        if other != part and LEVELS[other] >= LEVELS[part]
    ]
    assert upward == []
