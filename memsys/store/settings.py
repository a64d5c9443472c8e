"""What a store remembers of how it was made: its SPEC, and the language model once one is named or used."""

from collections.abc import Mapping
from pathlib import Path

from memsys.errors import InputError
from memsys.runtime import registry

DEFAULT_BACKEND = "embedding"

_FILE_OPTIONS = ("extractor.prompt", "extractor.labels")


def anchored(name: str) -> str:
    """A plug-in file or a model's folder by its absolute path, so that the store opens from anywhere."""
    file, ending, rest = name.partition(".py:")
    path = Path(f"{file}.py" if ending else name).expanduser()
    is_model = any(
        (path / marker).is_file()
        for marker in ("config.json", "card.json", "memsys.json", "adapter_config.json")
    )
    if ending and path.is_file():
        return f"{path.resolve()}:{rest}"
    return str(path.resolve()) if is_model and name else name


def anchored_spec(spec: str) -> str:
    name, given = registry.parse(spec)
    options = {key: anchored(value) for key, value in sorted(given.items())}
    if name.lower() == "structured" and registry.is_built_in("extractor", given.get("extractor", "llm")):
        options |= {
            key: str(Path(given[key]).expanduser().resolve()) for key in _FILE_OPTIONS if key in given
        }
    name = name.lower() if name.lower() in registry.table("backend") else anchored(name)
    return registry.with_options(name, options)


def without_retriever(spec: str) -> str | None:
    """A backend that holds the same chunks of turns and searches by keywords, if this is one of chunks."""
    name, options = registry.parse(spec)
    if name not in ("embedding", "episodic"):
        return None
    kept = {key: value for key, value in options.items() if key.partition(".")[0] != "retriever"}
    return registry.with_options(name, kept | {"retriever": "bm25"})


def refuse_other(path: Path, stored: Mapping[str, str], wanted: Mapping[str, str]) -> None:
    for key, value in wanted.items():
        if stored.get(key, value) != value:
            raise InputError(
                f"{path} was made with the {key} '{stored[key]}', not '{value}'. Leave --{key} out, or "
                "ingest into a new store."
            )


def check_name(user: object) -> None:
    if not isinstance(user, str) or not user.strip() or not user.isprintable():
        raise InputError(f"A user needs a name of printable characters, not {user!r}.")
