"""What a store remembers of how it was made: its SPEC, and the language model once one is named or used."""

from collections.abc import Mapping
from pathlib import Path

from memsys.errors import InputError
from memsys.runtime import registry

DEFAULT_BACKEND = "embedding"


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
    name, options = registry.parse(spec)
    listed = ",".join(f"{key}={anchored(value)}" for key, value in sorted(options.items()))
    name = name.lower() if name.lower() in registry.table("backend") else anchored(name)
    return f"{name}:{listed}" if listed else name


def refuse_other(path: Path, stored: Mapping[str, str], wanted: Mapping[str, str]) -> None:
    for key, value in wanted.items():
        if stored.get(key, value) != value:
            raise InputError(
                f"{path} was made with the {key} '{stored[key]}', not '{value}'. Leave --{key} out, or "
                "ingest into a new store."
            )
