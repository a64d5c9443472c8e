"""The records of a JSON array, or of JSON Lines, one at a time.

On the standard library's parser, because the streaming ones stop at the half emojis that exports hold.
"""

import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO, TypeVar

from pydantic import ValidationError

from memsys.errors import InputError, first_problem
from memsys.io import files
from memsys.io.limits import MOST_EMPTY_RECORDS, Padding, unpadded_lines

Row = TypeVar("Row")

_CHUNK = 2**20
_PEEK = 4096
_MOST_PARTS = 2_000_000  # Objects and lists in one record. An empty one takes 30 times its text in memory.
_LONGEST_TOKEN = 16  # An error further than this from the end of what has been read is not due to the end.
_BETWEEN = re.compile(r"[\s,\ufeff]*")
_OPENING = re.compile(r'[\s\ufeff]*(\{|\[\s*([\[\]{"]|null|$))')
_DECODER = json.JSONDecoder()


class Record(NamedTuple):
    value: Any
    text: str
    line: int
    place: str
    array: int
    """How many arrays have opened at the top level so far."""
    problem: str | None = None
    """Why this line of JSON Lines has no value."""


def read_jsonl(path: Path, row_type: type[Row], most_named: int = 1) -> Iterator[tuple[int, Row]]:
    """Yield the validated rows of a JSON Lines file, plain or gzipped, with their line numbers.

    Bad rows raise `InputError`. Reading continues until `most_named` of them can be named in the error.
    """
    adapter = files.adapter_for(row_type)
    problems = []
    for number, line in _json_texts(path):
        try:
            yield number, adapter.validate_json(line)
        except ValidationError as error:
            # The parser sees one line at a time, so its own line number is always 1.
            problem = first_problem(error).replace("at line 1 column", "at column")
            problems.append(f"{path}, line {number}: {problem}")
            if len(problems) == most_named:
                break
    if problems:
        raise InputError("\n".join(problems))


def _json_texts(path: Path) -> Iterator[tuple[int, str]]:
    """Each line, or each item if the rows were saved as one array."""
    with files.opened(path) as file:  # Not by its first line: an array may be one line of gigabytes.
        is_array = file.read(_PEEK).lstrip().startswith("[")
    if is_array:
        return ((record.line, record.text) for record in json_records(path))
    return ((number, text) for number, line in unpadded_lines(path) if (text := line.strip()))


def is_json(path: Path) -> bool:
    with files.opened(path) as text:
        return bool(_OPENING.match(text.read(_CHUNK)))


def json_records(path: Path | zipfile.Path) -> Iterator[Record]:
    with files.opened(path) as text:
        window = _Window(text, path)
        arrays, count, in_array = 0, 0, False
        padding = Padding("empty or broken records", MOST_EMPTY_RECORDS)
        while character := window.next_character():
            if character == "[]"[in_array]:
                in_array = not in_array
                arrays += in_array
                padding.empty(path, in_array)
                window.move_to(window.position + 1)
                continue
            count += 1
            place = f"record {count}" if in_array else f"line {window.line}"
            start = window.line
            try:
                value, source = window.value()
            except json.JSONDecodeError as error:
                line = window.line + window.text.count("\n", window.position, error.pos)
                if in_array or not (skipped := window.skip_line()):
                    cut = " Is the file cut short?" * _is_at_end(error)
                    raise InputError(
                        f"{path}, line {line}, {place}: not valid JSON: {error.msg}.{cut}"
                    ) from None
                padding.empty(path)
                yield Record(None, skipped, start, place, arrays, error.msg)
            else:
                if value and isinstance(value, dict | list):
                    padding.filled()
                else:
                    padding.empty(path)
                yield Record(value, source, start, place, arrays)
        if in_array:
            raise InputError(f"{path} is cut short: its array does not end.")


def _is_at_end(error: json.JSONDecodeError) -> bool:
    return error.msg.startswith("Unterminated") or error.pos > len(error.doc) - _LONGEST_TOKEN


class _Window:
    """The part of a file that is in memory."""

    def __init__(self, file: TextIO, path: object) -> None:
        self._file, self._path = file, path
        self.text, self.position, self.line = "", 0, 1

    def move_to(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position

    def next_character(self) -> str:
        while True:
            gap = _BETWEEN.match(self.text, self.position)
            self.move_to(gap.end() if gap else self.position)
            if self.position < len(self.text) or not self._read_more():
                return self.text[self.position : self.position + 1]

    def value(self) -> tuple[Any, str]:
        """The next value, and its text."""
        while True:
            try:
                value, end = _DECODER.raw_decode(self.text, self.position)
            except json.JSONDecodeError as error:
                if not (_is_at_end(error) and self._read_more()):
                    raise
            except (RecursionError, ValueError):
                problem = "nested too deeply, or with a number of thousands of digits"
                raise InputError(f"{self._path}, line {self.line}: {problem}.") from None
            else:
                source = self.text[self.position : end]
                self.move_to(end)
                return value, source

    def skip_line(self) -> str | None:
        """The line. None if the record is spread over lines, so that the next line starts no new one."""
        while (end := self.text.find("\n", self.position)) < 0 and self._read_more():
            pass
        end = len(self.text) if end < 0 else end
        line = self.text[self.position : end].strip()
        self.move_to(end)
        if end > _PEEK:  # The parser counts the lines before each error, from the start of the text.
            self.text, self.position = self.text[end:], 0
        return None if line == "{" else line

    def _read_more(self) -> bool:
        """Each read doubles what is held of a long record, which keeps the time linear."""
        held = len(self.text) - self.position
        if held >= files.MAX_LINE:
            raise InputError(
                f"{self._path}, line {self.line}: a record of over {files.MAX_LINE:,} characters."
            )
        if sum(self.text.count(sign, self.position) for sign in "{[") > _MOST_PARTS:
            raise InputError(
                f"{self._path}, line {self.line}: a record of over {_MOST_PARTS:,} objects and lists."
            )
        if more := self._file.read(max(_CHUNK, held)):
            self.text = files.decoded(self.text[self.position :] + more, self._path, self.line)
            self.position = 0
        return bool(more)
