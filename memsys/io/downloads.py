"""Finding a benchmark's files under `--data`, or downloading them once."""

import re
import shutil
import sys
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from memsys.errors import InputError
from memsys.io.files import cache_folder, sha256

_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\s+oid sha256:(\w+)")


@dataclass(frozen=True)
class DataFile:
    """One file of a benchmark's data at a pinned revision, which is downloaded when it is needed."""

    benchmark: str
    name: str
    address: str
    """Its URL or, with `on_hub`, the id of its data set."""
    revision: str
    sha256: str | None = None
    in_clone: str = ""
    """Its path in its repository, if that is not `name` or `data/name`."""
    on_hub: bool = False
    lfs_address: str = ""
    """Where its contents are, if `address` gives a Git LFS pointer."""
    lfs_copy: "DataFile | None" = None
    """Tried before `lfs_address`, which uses up its owner's quota. Kept if it has the pointer's hash."""

    def _under(self, data: Path) -> Path | None:
        """In the folder of all benchmarks, in the benchmark's own, or in a clone of its repository."""
        if not data.is_dir():
            raise InputError(f"No such data folder: {data}")
        folder = self.benchmark.lower()
        names = [f"{folder}/{self.name}", self.name, f"{folder}/data/{self.name}", f"data/{self.name}"]
        names += [f"{folder}/{self.in_clone}", self.in_clone] if self.in_clone else []
        return next(
            filter(None, (find_path(data, name + end) for name in names for end in ("", ".gz"))), None
        )

    def get(self, data: Path | None) -> Path:
        """Return its path under `data`. Without `data`, return the cached copy, downloaded if need be."""
        if data is None:
            return self._downloaded()
        if path := self._under(data):
            return path
        expected = f"{self.benchmark.lower()}/{self.name} or {self.name}"
        raise InputError(f"No {self.benchmark} data in {data}: expected {expected}.")

    def _downloaded(self) -> Path:
        path = cache_folder() / "data" / f"{self.benchmark.lower()}-{self.revision[:7]}" / self.name
        if path.exists():
            return path
        print(f"Downloading {self.benchmark} {self.name} to {path}", file=sys.stderr)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
                self._fetch(Path(scratch)).replace(path)
        except (OSError, HTTPException) as error:
            origin = f"it from the Hugging Face data set {self.address}" if self.on_hub else self.address
            raise InputError(
                f"No {self.benchmark} data: downloading {self.name} failed ({error}). "
                f"Get {origin}{' with Git LFS' if self.lfs_address else ''}, and pass the folder as --data."
            ) from None
        return path

    def _fetch(self, folder: Path) -> Path:
        path = _from_hub(self, folder) if self.on_hub else _save(self.address, folder / "file")
        if self.lfs_address and (pointer := _LFS_POINTER.match(path.read_bytes())):
            return self._fetch_lfs(folder, pointer[1].decode())
        return _checked(path, self.sha256)

    def _fetch_lfs(self, folder: Path, published: str) -> Path:
        if copy := self.lfs_copy:
            try:
                return _checked(copy._fetch(folder), published)
            except (OSError, HTTPException) as error:
                print(f"Cannot use the copy in {copy.address} ({error}). Trying Git LFS.", file=sys.stderr)
        return _checked(_save(self.lfs_address, folder / "file"), published)


def _checked(path: Path, published: str | None) -> Path:
    if published and sha256(path) != published:
        raise OSError("its hash is not the published one")
    return path


def _from_hub(file: DataFile, folder: Path) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        saved = hf_hub_download(
            file.address, file.name, repo_type="dataset", revision=file.revision, local_dir=folder
        )
    except Exception as error:  # The hub client's errors have no common base across its versions.
        raise OSError(str(error).partition("\n")[0]) from error
    return Path(saved)


def _save(url: str, path: Path) -> Path:
    with urlopen(url, timeout=30) as response, path.open("wb") as file:
        shutil.copyfileobj(response, file)
        if getattr(response, "length", 0):  # Reading in pieces does not notice a dropped connection.
            raise OSError("the connection ended early")
    return path


def find_path(folder: Path, name: str) -> Path | None:
    """Return the path `name` under `folder`, ignoring letter case, or None if there is none."""
    for part in Path(name.lower()).parts:
        matches = [path for path in sorted(folder.glob("*")) if path.name.lower() == part]
        if not matches:
            return None
        folder = matches[0]
    return folder
