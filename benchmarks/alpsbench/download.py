"""Fetches AlpsBench files from a pinned commit of its authors' repository."""

import os
import re
import shutil
import sys
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from memsys import InputError
from memsys.files import sha256
from memsys.models.cache import cache_folder

COMMIT = "811f0a9c38c6a099fe671212b4e5c110aa5da9c9"  # Release v1.
SPLITS = ("examples", "dev", "validation", "test")
# The files are in Git LFS: the first address gives a pointer with the hash, the second the contents.
POINTERS = f"https://raw.githubusercontent.com/ThisIsCosine/AlpsBench/{COMMIT}/benchmark_data"
CONTENTS = f"https://media.githubusercontent.com/media/ThisIsCosine/AlpsBench/{COMMIT}/benchmark_data"


def download(name: str) -> Path:
    """The local copy of a file such as `dev/task1/model_input.jsonl`."""
    path = cache_folder() / "data" / f"alpsbench-{COMMIT[:7]}" / name
    if path.exists():
        return path
    print(f"Downloading AlpsBench {name} to {path}", file=sys.stderr)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _save(f"{POINTERS}/{name}", partial)
        if pointer := re.match(rb"version https://git-lfs\S+\s+oid sha256:(\w+)", partial.read_bytes()):
            _save(f"{CONTENTS}/{name}", partial)
            if sha256(partial) != pointer[1].decode():
                raise OSError("its hash is not the published one")
        partial.replace(path)
    except (OSError, HTTPException) as error:
        raise InputError(
            f"No AlpsBench data: downloading {name} failed ({error}). "
            "Clone github.com/ThisIsCosine/AlpsBench with Git LFS, and pass the folder as --data."
        ) from None
    finally:
        if partial.exists():
            partial.unlink()
    return path


def _save(url: str, path: Path) -> None:
    with urlopen(url, timeout=30) as response, path.open("wb") as file:
        shutil.copyfileobj(response, file)
