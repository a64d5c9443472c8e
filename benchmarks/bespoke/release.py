"""Reads BESPOKE from its parquet tables, or from the folder layout of its authors' evaluator."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from memsys import DataFile, InputError, Selection, find_path, read_text, stable_id, unknown_name

from . import sample
from .tables import TABLES, Cell, Claims, Key, Rated, Table, parsed, read_table

_REVISION = "f2597c9ca05ad84e2a5664faba9b4eb2be928500"
_DATA_SET = "yonsei-dli/BESPOKE"
HISTORIES = ("chat_history", "search_history")

_ROOTS = ("bespoke", "bespoke/dataset", "dataset", "")
_SPLITS = ("all", "sample")


@dataclass(frozen=True)
class Question:
    user: str
    number: str
    query: str
    need: str
    rubric: str
    claims: list[str]
    shots: Rated
    meta: Rated | None

    @property
    def id(self) -> str:
        return f"{self.user}/{self.number}"


@dataclass(frozen=True)
class Release:
    split: str
    questions: list[Question]
    histories: Mapping[str, Mapping[str, list[str]]]
    """By kind and user, in the order of the rows."""

    @property
    def hashes(self) -> dict[str, str]:
        return {f"bespoke/{self.split}": stable_id(self.questions, self.histories)}

    @property
    def notes(self) -> list[str]:
        note = "This is the synthetic sample in BESPOKE's schema, and not the benchmark."
        return [note] if self.split == "sample" else []


def load(selection: Selection, with_meta: bool = False) -> Release:
    split = (selection.split or "all").lower()
    if split not in _SPLITS:
        raise unknown_name("split", split, _SPLITS)
    if split == "sample":
        with TemporaryDirectory(prefix="memsys-") as folder:
            return _read(split, sample.write(Path(folder)), with_meta)
    return _read(split, selection.data and _root(selection.data), with_meta)


def _root(data: Path) -> Path:
    if not data.is_dir():
        raise InputError(f"No such data folder: {data}")
    for root in filter(None, (find_path(data, name) for name in _ROOTS)):
        if find_path(root, "evaluation_shot"):
            return root
    raise InputError(
        f"No BESPOKE data in {data}: expected bespoke/evaluation_shot/ or evaluation_shot/. "
        "To try the synthetic sample, add --split sample."
    )


def _read(split: str, root: Path | None, with_meta: bool) -> Release:
    shots = _by_query(root, "evaluation_shot")
    rubrics, claims = (_by_query(root, name) for name in ("personalized_rubric", "gold_information"))
    meta = _by_query(root, "meta_test") if with_meta else {}
    if root is None:
        _parquet(root, TABLES["meta_test"])  # So that `memsys download` covers the check of a judge too.
    rated = {key: parsed(cell, Rated) for key, cell in shots.items()}
    asked = {key: (shot.query, shot.gold_information_need) for key, shot in rated.items()}
    if path := _parquet(root, TABLES["queries"]):
        listed = _unique(read_table(path, TABLES["queries"]))
        asked = {key: (cell.text, cell.row["gold_information_need"]) for key, cell in listed.items()}
    if not asked:
        raise InputError(f"BESPOKE in {root} has no queries.")
    needed = {"evaluation_shot": shots, "personalized_rubric": rubrics, "gold_information": claims}
    for name, cells in (needed | {"meta_test": meta}).items():
        for user, number in (key for key in cells if key not in asked):
            raise InputError(f"{cells[user, number].place}: {user} has no query {number}.")
        for user, number in (key for key in asked if key not in cells and name in needed):
            raise InputError(f"BESPOKE's {name} has nothing for query {number} of {user}.")
    questions = [
        Question(
            *key,
            *asked[key],
            rubric=rubrics[key].text.replace("\r\n", "\n").strip(),
            claims=parsed(claims[key], Claims).gold_information,
            shots=rated[key],
            meta=parsed(meta[key], Rated) if key in meta else None,
        )
        for key in sorted(asked, key=lambda key: (key[0], int(key[1])))
    ]
    return Release(split, questions, {name: _histories(root, name) for name in HISTORIES})


def _parquet(root: Path | None, table: Table) -> Path | None:
    if root is None:
        return DataFile("BESPOKE", table.file, _DATA_SET, _REVISION, on_hub=True).get(None)
    # An early revision kept the queries under examples/.
    return find_path(root, table.file) or find_path(root, table.file.replace("queries/", "examples/"))


def _by_query(root: Path | None, name: str) -> dict[Key, Cell]:
    if path := _parquet(root, TABLES[name]):
        return _unique(read_table(path, TABLES[name]))
    if not (root and (folder := find_path(root, name))):
        raise InputError(
            f"BESPOKE in {root} lacks {TABLES[name].file}, and has no {name}/USER/ folders either."
        )
    return _unique(
        Cell(str(path), read_text(path), {"user": user, "query-id": path.stem})
        for user, path in _files(folder)
    )


def _histories(root: Path | None, name: str) -> dict[str, list[str]]:
    if path := _parquet(root, TABLES[name]):
        rows = [(cell.user, cell.text) for cell in read_table(path, TABLES[name])]
    else:
        folder = find_path(root, name) if root else None
        rows = [(user.lower(), read_text(path)) for user, path in _files(folder)] if folder else []
    by_user: dict[str, list[str]] = {}
    for user, text in rows:
        by_user.setdefault(user, []).append(text.replace("\r\n", "\n").strip())
    return dict(sorted(by_user.items()))


def _files(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in sorted(
        folder.glob("*/*"), key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(9), str(path))
    ):
        if path.is_file() and not (path.name.startswith(".") or path.parent.name.startswith(".")):
            yield path.parent.name, path


def _unique(cells: Iterator[Cell]) -> dict[Key, Cell]:
    found: dict[Key, Cell] = {}
    for cell in cells:
        if found.setdefault(cell.key, cell) is not cell:
            raise InputError(f"{cell.place}: query {cell.key[1]} of {cell.user} appears twice.")
    return found
