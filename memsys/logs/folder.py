"""A run folder: one writer at a time, and logs that survive being cut off at any byte."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock, Timeout
from pydantic_core import from_json

from memsys.errors import InputError
from memsys.io.files import adapter_for, read_text, write_atomically
from memsys.io.json_stream import read_jsonl
from memsys.logs.completeness import fault_in
from memsys.logs.links import LOCK, check_lock, cut_links
from memsys.logs.manifest import RUN_FORMAT, Manifest
from memsys.logs.samples import Sample

Row = TypeVar("Row")


class Log(Generic[Row]):
    def __init__(self, path: Path, row_type: type[Row]) -> None:
        self.path = path
        self._type = row_type
        self._adapter = adapter_for(row_type)

    def read(self) -> list[Row]:
        return [row for _, row in read_jsonl(self.path, self._type)]

    def recover(self) -> list[Row]:
        """The rows, after cutting off a last line that was not written to its end."""
        self.path.parent.mkdir(exist_ok=True)
        with self.path.open("a+b") as log:
            log.seek(0)
            log.truncate(sum(len(line) for line in log if line.endswith(b"\n")))
        return self.read()

    def append(self, rows: Sequence[Row]) -> None:
        with self.path.open("ab") as log:
            log.writelines(map(self._line, rows))
            log.flush()
            os.fsync(log.fileno())

    def replace(self, rows: Sequence[Row]) -> None:
        write_atomically(self.path, b"".join(map(self._line, rows)).decode())

    def _line(self, row: Row) -> bytes:
        return self._adapter.dump_json(row, exclude_defaults=True) + b"\n"


@dataclass(frozen=True)
class RunLog:
    manifest: Manifest
    samples: list[Sample]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._manifest = path / "manifest.json"
        self._summary = path / "summary.json"
        self.samples = Log(path / "samples.jsonl", Sample)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The operating system holds the lock, so a killed run leaves none behind."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            check_lock(self.path)
            lock = FileLock(self.path / LOCK)
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"Another run is writing to {self.path}. Wait, or choose another --out."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot use {self.path} as a run folder: {error.strerror}.") from None
        try:
            cut_links(self.path)
            yield
        finally:
            lock.release()

    def manifest(self) -> Manifest | None:
        """None if no run has started here."""
        if not self._manifest.exists():
            if any(not file.name.startswith(".") for file in self.path.iterdir()):
                raise InputError(
                    f"{self.path} holds files but no run. Choose a new or empty folder for --out."
                )
            return None
        try:
            stored = from_json(read_text(self._manifest))  # Unlike `json`, it limits the nesting.
            if stored["format"] > RUN_FORMAT:
                raise InputError(f"{self.path} has run format {stored['format']}. It needs a newer memsys.")
            return Manifest.model_validate(stored)
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self._manifest} is damaged, or is not a memsys manifest.") from None

    def earlier(self, *allowed_kinds: str) -> Manifest | None:
        """The manifest of what is here already. Anything but the allowed kinds must not be written over."""
        if (manifest := self.manifest()) and manifest.kind not in allowed_kinds:
            raise InputError(f"{self.path} holds an earlier {manifest.kind}. Choose another --out.")
        return manifest

    def existing(self) -> Manifest:
        if not self.path.exists():
            raise InputError(f"{self.path} is not a run folder: it does not exist.")
        if not self._manifest.is_file() or not (manifest := self.manifest()):
            raise InputError(f"{self.path} is not a run folder: it has no manifest.json.")
        return manifest

    def read(self) -> RunLog:
        """A finished run. Nothing is written, so the folder may be read-only."""
        manifest = self.existing()
        if not self._summary.exists():
            raise InputError(f"The run in {self.path} is not finished. Repeat its command to resume it.")
        samples = self.all_samples(manifest)
        if manifest.kind == "run":
            samples.sort(key=lambda sample: sample.position)
        return RunLog(manifest, samples)

    def all_samples(self, manifest: Manifest) -> list[Sample]:
        """Of a run that has been played to its end."""
        samples = self.samples.read() if self.samples.path.is_file() else []
        if fault := fault_in(samples, manifest, self._summary):
            raise InputError(f"{self.samples.path} {fault}. Restore it, or repeat the command that made it.")
        return samples

    def replace(self, run: RunLog) -> None:
        """Make this the folder's content. It counts as unfinished until its reports are written."""
        self._summary.unlink(missing_ok=True)
        is_whole = run.manifest.played or run.manifest.kind != "run"
        run.manifest.samples = len(run.samples) if is_whole else None
        self.write_manifest(run.manifest)
        self.samples.replace(run.samples)

    def write_manifest(self, manifest: Manifest) -> None:
        write_atomically(self._manifest, manifest.model_dump_json(indent=2) + "\n")

    def discard(self) -> None:
        self.samples.path.unlink(missing_ok=True)
        self._manifest.unlink(missing_ok=True)
