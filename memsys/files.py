"""Reading and writing the files that every part of the product shares."""

import codecs
import csv
import gzip
import hashlib
import io
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TypeVar

from pydantic import TypeAdapter, ValidationError

from memsys.errors import InputError, first_problem
from memsys.records import fresh_id

Row = TypeVar("Row")

MAX_LINE = 64 * 2**20
_LFS_POINTER = b"version https://git-lfs"


def read_jsonl(path: Path, row_type: type[Row], most_named: int = 1) -> Iterator[tuple[int, Row]]:
    """Validated rows with their line numbers, from a plain or gzipped file.

    Reading goes on after a bad row until there are `most_named` to put in the error.
    """
    adapter = TypeAdapter(row_type)
    problems = []
    for number, line in _lines(path):
        try:
            if line.strip():
                yield number, adapter.validate_json(line.strip())
        except ValidationError as error:
            # The parser sees one line at a time, so its own line number is always 1.
            problem = first_problem(error).replace("at line 1 column", "at column")
            problems.append(f"{path}, line {number}: {problem}")
            if len(problems) == most_named:
                break
    if problems:
        raise InputError("\n".join(problems))


def read_csv(path: Path, row_type: type[Row]) -> Iterator[tuple[int, Row]]:
    """The same for a table with a header, in any letter case, whose separator is `,`, `;` or a tab."""
    adapter = TypeAdapter(row_type)
    lines = (line for _, line in _lines(path))
    opening: list[str] = []
    for line in lines:
        opening.append(line)
        if line.strip():
            break
    csv.field_size_limit(MAX_LINE)
    reader = csv.reader(chain(opening, lines), delimiter=max(",;\t", key="".join(opening).count), strict=True)
    rows = (cells for cells in reader if any(map(str.strip, cells)))
    try:
        header = ["_".join(name.lower().split()) for name in next(rows, [])]
        for cells in rows:
            if any(map(str.strip, cells[len(header) :])):
                raise csv.Error(f"{len(cells)} cells, but the header has {len(header)}")
            row = dict(zip(header, map(str.strip, cells), strict=False))
            yield reader.line_num, adapter.validate_python(row)
    except (csv.Error, ValidationError) as error:
        problem = first_problem(error) if isinstance(error, ValidationError) else error
        raise InputError(f"{path}, line {reader.line_num}: {problem}") from None


def read_json(path: Path, shape: type[Row]) -> Row:
    try:
        return TypeAdapter(shape).validate_json(read_text(path))
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from None


def read_text(path: Path) -> str:
    lines, size = [], 0
    for _, line in _lines(path):
        lines.append(line)
        if (size := size + len(line)) > MAX_LINE:
            raise InputError(f"{path} is longer than {MAX_LINE:,} characters.")
    return "".join(lines)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    number = 0
    try:
        with path.open("rb") as file:
            if file.peek().startswith(_LFS_POINTER):
                raise InputError(f"{path} is a Git LFS pointer, not the data. Run `git lfs pull` there.")
            raw = gzip.GzipFile(fileobj=file) if file.peek().startswith(b"\x1f\x8b") else file
            utf16 = raw.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            # Bad bytes are let through the decoder, which reads ahead, so that the right line is named.
            text = io.TextIOWrapper(raw, "utf-16" if utf16 else "utf-8-sig", errors="surrogateescape")
            while line := text.readline(MAX_LINE + 1):
                number += 1
                if len(line) > MAX_LINE:
                    raise InputError(f"{path}, line {number}: longer than {MAX_LINE:,} characters.")
                line.encode()
                yield number, line
    except UnicodeError:
        raise InputError(f"{path}, line {number}: not UTF-8 text. Save the file as UTF-8.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is a damaged gzip file: {error}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}") from None


def write_atomically(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Leave either the old file or the whole new one, even if the disk fills or the process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def file_name(text: str) -> str:
    """The text itself if it is a plain name; else a readable one that no other text gets."""
    plain = re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-")[:80]
    return plain if plain == text else f"{plain}-{fresh_id(text)[:6]}"


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
