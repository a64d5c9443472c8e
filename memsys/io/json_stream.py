"""The records of a JSON array, or of JSON Lines, one at a time.

On the standard library's parser, because the streaming ones stop at the half emojis that exports hold.
"""

import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from memsys.errors import InputError
from memsys.io import files

_CHUNK = 2**20
_LONGEST_TOKEN = 16  # An error further than this from the end of what has been read is not due to the end.
_BETWEEN = re.compile(r"[\s,\ufeff]*")
_OPENING = re.compile(r'[\s\ufeff]*(\{|\[\s*([\[\]{"]|null|$))')
_DECODER = json.JSONDecoder()


class Record(NamedTuple):
    value: Any
    place: str
    array: int
    """How many arrays have opened at the top level so far."""
    problem: str | None = None
    """Why this line of JSON Lines has no value."""


def is_json(path: Path) -> bool:
    with files.opened(path) as text:
        return bool(_OPENING.match(text.read(_CHUNK)))


def json_records(path: Path | zipfile.Path) -> Iterator[Record]:
    with files.opened(path) as text:
        window = _Window(text, path)
        arrays, count, in_array = 0, 0, False
        while character := window.next_character():
            if character == "[]"[in_array]:
                in_array = not in_array
                arrays += in_array
                window.move_to(window.position + 1)
                continue
            count += 1
            place = f"record {count}" if in_array else f"line {window.line}"
            try:
                value = window.value()
            except json.JSONDecodeError as error:
                line = window.line + window.text.count("\n", window.position, error.pos)
                if in_array or not window.skip_line():
                    cut = " Is the file cut short?" * _is_at_end(error)
                    raise InputError(
                        f"{path}, line {line}, {place}: not valid JSON: {error.msg}.{cut}"
                    ) from None
                yield Record(None, place, arrays, error.msg)
            else:
                yield Record(value, place, arrays)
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

    def value(self) -> Any:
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
                self.move_to(end)
                return value

    def skip_line(self) -> bool:
        """False if the record is spread over lines, so that the next line starts no new one."""
        while (end := self.text.find("\n", self.position)) < 0 and self._read_more():
            pass
        end = len(self.text) if end < 0 else end
        is_spread = self.text[self.position : end].strip() == "{"
        self.move_to(end)
        return not is_spread

    def _read_more(self) -> bool:
        """Each read doubles what is held of a long record, which keeps the time linear."""
        held = len(self.text) - self.position
        if held >= files.MAX_LINE:
            raise InputError(
                f"{self._path}, line {self.line}: a record of over {files.MAX_LINE:,} characters."
            )
        if more := self._file.read(max(_CHUNK, held)):
            self.text = files.decoded(self.text[self.position :] + more, self._path, self.line)
            self.position = 0
        return bool(more)
