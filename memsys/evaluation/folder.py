"""A run folder: one writer at a time, and a log that survives being cut off at any byte."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from memsys.errors import InputError
from memsys.evaluation.manifest import RUN_FORMAT, Manifest
from memsys.evaluation.samples import Sample
from memsys.files import read_jsonl, write_atomically

_SAMPLE = TypeAdapter(Sample)


@dataclass(frozen=True)
class Run:
    manifest: Manifest
    samples: list[Sample]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._manifest = path / "manifest.json"
        self._log = path / "samples.jsonl"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The operating system holds the lock, so a killed run leaves none behind."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path / ".lock")
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"Another run is writing to {self.path}. Wait, or choose another --out."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot use {self.path} as a run folder: {error.strerror}.") from None
        try:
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
            stored = json.loads(self._manifest.read_bytes())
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

    def read(self) -> Run:
        """A finished run. Nothing is written, so the folder may be read-only."""
        if not self._manifest.is_file() or not (manifest := self.manifest()):
            raise InputError(f"{self.path} is no run folder: it has no manifest.json.")
        if not (self.path / "summary.json").exists():
            raise InputError(f"The run in {self.path} is not finished. Its own command resumes it.")
        samples = [sample for _, sample in read_jsonl(self._log, Sample)]
        entered = {
            (name, system) for name, contest in manifest.benchmarks.items() for system in contest.systems
        }
        if not samples or not entered.issuperset(sample.key[:2] for sample in samples):
            raise InputError(f"{self._log} does not hold the samples of the manifest beside it.")
        return Run(manifest, samples)

    def replace(self, run: Run) -> None:
        """Make this the folder's content, for a run that is derived from others."""
        (self.path / "summary.json").unlink(missing_ok=True)
        self.write_manifest(run.manifest)
        self._log.unlink(missing_ok=True)
        self.append(run.samples)

    def write_manifest(self, manifest: Manifest) -> None:
        write_atomically(self._manifest, manifest.model_dump_json(indent=2) + "\n")

    def recover_samples(self) -> list[Sample]:
        """The logged samples, after cutting off a last line that was not written to its end."""
        with self._log.open("a+b") as log:
            log.seek(0)
            log.truncate(sum(len(line) for line in log if line.endswith(b"\n")))
        return [sample for _, sample in read_jsonl(self._log, Sample)]

    def append(self, samples: Sequence[Sample]) -> None:
        with self._log.open("ab") as log:
            log.writelines(_SAMPLE.dump_json(sample, exclude_defaults=True) + b"\n" for sample in samples)
            log.flush()
            os.fsync(log.fileno())

    def discard(self) -> None:
        self._log.unlink(missing_ok=True)
        self._manifest.unlink(missing_ok=True)
