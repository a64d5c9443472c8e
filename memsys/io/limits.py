"""Limits on what a small or empty file can make a reader do. docs/own-data.md states them."""

import gzip
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from memsys.errors import InputError
from memsys.io.files import opened, read_lines

MOST_EMPTY_RECORDS = 100_000
MOST_BLANK_LINES = 1_100_000  # A spreadsheet may save all of its 1,048,576 rows.
_EMPTY_PER_FILLED = 20

# Real chats shrink to a third or a tenth, and the densest need several bytes for each value.
_FREE_CHARACTERS, _CHARACTERS_PER_BYTE = 64 * 2**20, 100
_FREE_VALUES, _VALUES_PER_BYTE = 500_000, 10
_CHUNK = 2**20


class Padding:
    """Counts the parts of a file that hold nothing."""

    def __init__(self, what: str, most: int) -> None:
        self._what, self._most, self._left = what, most, most

    def filled(self) -> None:
        self._left += _EMPTY_PER_FILLED

    def empty(self, place: object, count: int = 1) -> None:
        self._left -= count
        if self._left < 0:
            raise InputError(
                f"{place}: too many {self._what}. The limit is {self._most:,}, "
                f"plus {_EMPTY_PER_FILLED} for each earlier one that is not empty."
            )


def unpadded_lines(path: Path) -> Iterator[tuple[int, str]]:
    """As `read_lines`, for a file that must not be mostly blank lines or empty cells."""
    padding = Padding("blank lines", MOST_BLANK_LINES)
    for number, line in read_lines(path):
        if line.strip().strip(',;|\t "'):
            padding.filled()
        else:
            padding.empty(path)
        yield number, line


def check_gzip(path: Path) -> None:
    with opened(path) as text:
        is_packed = isinstance(text.buffer, gzip.GzipFile)
    if is_packed:
        _check_unpacked(path, [path], path.stat().st_size)


def check_members(path: Path, archive: zipfile.ZipFile, names: Sequence[str]) -> None:
    members = [archive.getinfo(name) for name in names]
    packed = min(sum(member.compress_size for member in members), path.stat().st_size)
    # First by the declared sizes, since some methods of compression cannot be unpacked bit by bit.
    _check_size(path, packed, sum(member.file_size for member in members), 0)
    _check_unpacked(path, [zipfile.Path(archive, name) for name in names], packed)


def _check_unpacked(path: Path, files: Sequence[Path | zipfile.Path], packed: int) -> None:
    """Counting is some hundred times quicker than parsing, so it comes first."""
    characters = values = 0
    for file in files:
        with opened(file) as text:
            while chunk := text.read(_CHUNK):
                characters += len(chunk)
                values += sum(map(chunk.count, "{[,\n"))
                _check_size(path, packed, characters, values)


def _check_size(path: Path, packed: int, characters: int, values: int) -> None:
    for what, found, free, per_byte in (
        ("characters", characters, _FREE_CHARACTERS, _CHARACTERS_PER_BYTE),
        ("lines and values", values, _FREE_VALUES, _VALUES_PER_BYTE),
    ):
        if found > (most := free + per_byte * packed):
            raise InputError(
                f"{path} unpacks to over {most:,} {what}. The limit is {free:,}, and {per_byte} more for "
                "each packed byte. If it holds real chats, unpack it and name the result."
            )
