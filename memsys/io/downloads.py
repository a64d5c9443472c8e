"""Finding a benchmark's files under `--data`, or downloading them once."""

import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from huggingface_hub import constants as hub

from memsys.errors import InputError
from memsys.io.files import cache_folder, sha256


@dataclass(frozen=True)
class DataFile:
    """One file of a benchmark, at a pinned revision."""

    benchmark: str
    name: str
    address: str
    revision: str
    sha256: str | None = None
    in_clone: str = ""
    """Its path in its repository, if that is not `name` or `data/name`."""

    def under(self, data: Path) -> Path | None:
        """In the folder of all benchmarks, in the benchmark's own, or in a clone of its repository."""
        if not data.is_dir():
            raise InputError(f"No such data folder: {data}")
        folder = self.benchmark.lower()
        names = [f"{folder}/{self.name}", self.name, f"{folder}/data/{self.name}", f"data/{self.name}"]
        names += [f"{folder}/{self.in_clone}", self.in_clone] if self.in_clone else []
        return next(filter(None, (find(data, name + end) for name in names for end in ("", ".gz"))), None)

    def get(self, data: Path | None) -> Path:
        if data is None:
            return downloaded(self.benchmark, self.revision, self.name, self._fetch, f"Get {self.address}")
        if path := self.under(data):
            return path
        expected = f"{self.benchmark.lower()}/{self.name} or {self.name}"
        raise InputError(f"No {self.benchmark} data in {data}: expected {expected}.")

    def _fetch(self, path: Path) -> None:
        save(self.address, path)
        if self.sha256:
            check_hash(path, self.sha256)


def on_hub(data_set: str, revision: str) -> str:
    """At the mirror that models come from, if the user has set one."""
    return f"{hub.ENDPOINT}/datasets/{data_set}/resolve/{revision}"


def find(folder: Path, name: str) -> Path | None:
    """The path, in any letter case."""
    for part in Path(name.lower()).parts:
        matches = [path for path in sorted(folder.glob("*")) if path.name.lower() == part]
        if not matches:
            return None
        folder = matches[0]
    return folder


def downloaded(benchmark: str, revision: str, name: str, fetch: Callable[[Path], None], advice: str) -> Path:
    """The copy in the cache folder. `fetch` makes it if need be, and leaves nothing if it fails."""
    path = cache_folder() / "data" / f"{benchmark.lower()}-{revision[:7]}" / name
    if path.exists():
        return path
    print(f"Downloading {benchmark} {name} to {path}", file=sys.stderr)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        fetch(partial)
        partial.replace(path)
    except (OSError, HTTPException) as error:
        raise InputError(
            f"No {benchmark} data: downloading {name} failed ({error}). "
            f"{advice}, and pass the folder as --data."
        ) from None
    finally:
        if partial.exists():
            partial.unlink()
    return path


def save(url: str, path: Path) -> None:
    if hub.HF_HUB_OFFLINE and url.startswith(hub.ENDPOINT):
        raise OSError("HF_HUB_OFFLINE is set")
    with urlopen(url, timeout=30) as response, path.open("wb") as file:
        shutil.copyfileobj(response, file)
        if getattr(response, "length", 0):  # Reading in pieces does not notice a dropped connection.
            raise OSError("the connection ended early")


def check_hash(path: Path, published: str) -> None:
    if sha256(path) != published:
        raise OSError("its hash is not the published one")
