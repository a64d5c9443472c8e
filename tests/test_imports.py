"""The direction of imports, as docs/architecture.md gives it."""

import ast
from pathlib import Path

import memsys
from memsys.environment import Environment

ROOT = Path(__file__).parents[1]
SWAPPABLE = ("benchmarks", "extractors", "retrievers")
LAYERS = (
    "errors records",
    "io protocols",
    "runtime statements",
    "models",
    "context",
    "backends environment logs",
    "analysis hosting labelling readers",
    "reporting store",
    "judges",
    "evaluation",
    "api training",
    "__init__",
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
    source = "import memsys.cli\nfrom memsys import Turn, api\ndef f():\n    from benchmarks.own import Own"
    assert list(imported_parts(source)) == ["cli", "__init__", "api", "benchmarks"]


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


def test_the_built_in_benchmarks_live_on_the_exports():
    imported = {
        f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".")
        for file in (ROOT / "benchmarks").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0)
        for alias in node.names
    }
    ours = {name for name in imported if name.startswith("memsys")}
    assert "memsys.Benchmark" in ours
    assert ours - {f"memsys.{name}" for name in memsys.__all__} == set()


def test_an_init_file_only_hands_names_on():
    for file in (file for folder in ("memsys", *SWAPPABLE) for file in (ROOT / folder).rglob("__init__.py")):
        kinds = {type(node) for node in ast.parse(file.read_bytes()).body}
        assert kinds <= {ast.Expr, ast.ImportFrom, ast.Assign}, file


def test_a_context_offers_only_what_a_part_needs():
    handed = Environment(cache=False).context
    public = {name for name in dir(handed) if not name.startswith("_")}
    assert public == {
        "model",
        "language_model",
        "embedder",
        "pair_scorer",
        "build",
        "shared",
        "seed",
        "serve",
        "user",
    }
