"""Finds a split's files in any of the layouts that AlpsBench comes in, and joins inputs to gold."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from memsys import InputError, Selection, find_path, read_jsonl, sha256, unknown_name

from . import download
from .rows import InputRow, Keyed, ReferenceRow

Input = TypeVar("Input")
Gold = TypeVar("Gold")
KeyedRow = TypeVar("KeyedRow", bound=Keyed)

_ROOTS = ("alpsbench", "alpsbench/benchmark_data", "alpsbench/dataset", "benchmark_data", "dataset", "")


@dataclass(frozen=True)
class Row(Generic[Input, Gold]):
    id: str
    user: str
    input: Input
    gold: Gold | None


class Release:
    """One split. `hashes` and `notes` describe what has been read from it."""

    def __init__(self, selection: Selection) -> None:
        self.split = (selection.split or "dev").lower()
        self.hashes: dict[str, str] = {}
        self.notes: list[str] = []
        self._folder = _split_folder(selection.data, self.split) if selection.data else None
        if not self._folder and self.split not in download.SPLITS:
            raise unknown_name("split", self.split, download.SPLITS)

    def has(self, track: str) -> bool:
        return self._file(track, "model_input") is not None

    def has_rows(self, track: str) -> bool:
        """Release v4 has an empty file for one track."""
        path = self._file(track, "model_input")
        return path is not None and any(True for _ in read_jsonl(path, Keyed))

    def read(self, track: str, input_type: type[Input], gold_type: type[Gold]) -> list[Row[Input, Gold]]:
        if not (input_path := self._file(track, "model_input")):
            raise InputError(
                f"No AlpsBench data: {self._folder} has no {track}/model_input.jsonl or .jsonl.gz."
            )
        inputs = by_id(input_path, InputRow[input_type])  # type: ignore[valid-type]
        if not inputs:
            raise InputError(f"{input_path} has no rows.")
        self.hashes[f"alpsbench/{self.split}/{track}/model_input"] = sha256(input_path)
        gold: dict[str, Gold] = {}
        if gold_path := self._file(track, "reference_output"):
            references = by_id(gold_path, ReferenceRow[gold_type])  # type: ignore[valid-type]
            if missing := [key for key in inputs if key not in references]:
                raise InputError(
                    f"{gold_path} has no row for '{missing[0]}' ({len(missing)} missing in all)."
                )
            gold = {key: row.gold for key, row in references.items()}
            self.hashes[f"alpsbench/{self.split}/{track}/reference_output"] = sha256(gold_path)
        else:
            self.notes.append(f"{self.split}/{track} has no gold: predictions are written, but not scored.")
        return [Row(key, row.session_id or key, row.input, gold.get(key)) for key, row in inputs.items()]

    def _file(self, track: str, stem: str) -> Path | None:
        if self._folder is None:
            is_large_pool = track.startswith("task3/") and track != "task3/d100"
            has_gold = self.split != "test" and not (self.split == "examples" and is_large_pool)
            wanted = stem == "model_input" or has_gold
            return download.download(f"{self.split}/{track}/{stem}.jsonl") if wanted else None
        flat = f"{track.replace('/', '_')}_{stem.removeprefix('model_')}"  # As on the Hugging Face hub.
        names = [f"{name}.jsonl{ending}" for name in (f"{track}/{stem}", flat) for ending in ("", ".gz")]
        return next(filter(None, (find_path(self._folder, name) for name in names)), None)


def by_id(path: Path, row_type: type[KeyedRow], known: Collection[str] | None = None) -> dict[str, KeyedRow]:
    rows: dict[str, KeyedRow] = {}
    for line, row in read_jsonl(path, row_type):
        if row.benchmark_id in rows:
            raise InputError(f"{path}, line {line}: benchmark_id '{row.benchmark_id}' appears twice.")
        if known is not None and row.benchmark_id not in known:
            raise InputError(
                f"{path}, line {line}: benchmark_id '{row.benchmark_id}' is not in this track and split."
            )
        rows[row.benchmark_id] = row
    return rows


def _split_folder(data: Path, split: str) -> Path:
    if not data.is_dir():
        raise InputError(f"No such data folder: {data}")
    splits: set[str] = set()
    for root in filter(None, (find_path(data, name) for name in _ROOTS)):
        for folder in sorted(root.glob("*/")):
            if folder.is_dir() and any(folder.glob("[tT][aA][sS][kK][1-4]*")):
                if folder.name.lower() == split:
                    return folder
                splits.add(folder.name)
    if splits:
        raise unknown_name(f"split of {data}", split, splits)
    raise InputError(
        f"No AlpsBench data in {data}: expected alpsbench/{split}/task1/model_input.jsonl or the like."
    )
