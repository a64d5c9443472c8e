"""Where the release's files are."""

from pathlib import Path

from memsys import DataFile, InputError, find_path

_DATA_SET, _REVISION = "xiaowu0162/longmemeval-cleaned", "98d7416c24c778c2fee6e6f3006e7a073259d48f"
_RELEASE = {
    "s": ("longmemeval_s_cleaned.json", "d6f21ea9d60a0d56f34a05b609c79c88a451d2ae03597821ea3d5a9678c3a442"),
    "oracle": ("longmemeval_oracle.json", "821a2034d219ab45846873dd14c14f12cfe7776e73527a483f9dac095d38620c"),
    "m": ("longmemeval_m_cleaned.json", None),
}
SPLITS = {
    split: DataFile("LongMemEval", name, _DATA_SET, _REVISION, digest, on_hub=True)
    for split, (name, digest) in _RELEASE.items()
}


def split_files(split: str, data: Path | None) -> list[Path]:
    """The release's file, or else the same rows in parts, such as `s_cleaned/part-0.jsonl.gz`."""
    try:
        return [SPLITS[split].get(data)]
    except InputError as error:
        if not data:
            raise
        name = SPLITS[split].name.removeprefix("longmemeval_").removesuffix(".json")
        folder = (
            data if data.name == name else find_path(data, f"longmemeval/{name}") or find_path(data, name)
        )
        if parts := sorted(folder.glob("[!.]*.json*")) if folder else []:
            return parts
        others = " or ".join(other for other in SPLITS if other != split)
        raise InputError(
            f"{error} Its rows may also be in parts, in a folder {name}. For other data: --split {others}."
        ) from None


def smallest_split(data: Path | None) -> str:
    """Of those at hand. All have the same questions and answers."""
    for split in ("oracle", "s", "m"):
        try:
            split_files(split, data)
        except InputError:
            if not data:
                raise
        else:
            return split
    return "oracle"
