"""Tables as people and spreadsheets save them."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from pydantic import AliasChoices, BaseModel, ValidationError

from memsys.errors import InputError, first_problem
from memsys.io.files import MAX_LINE
from memsys.io.limits import unpadded_lines

Row = TypeVar("Row", bound=BaseModel)

_SEPARATORS = ",;\t|"
_TITLE_LINES = 20
MOST_NAMES = 500
_LONGEST_NAME = 80


class NoHeader(InputError):
    pass


def read_csv(path: Path, row_type: type[Row]) -> Iterator[tuple[int, Row]]:
    """Yield the validated rows of a CSV file, with their line numbers.

    The header is the first line that has the columns that the pydantic model `row_type` requires.
    """
    for line, cells in read_cells(path, _columns(row_type, required=True), list(chain(*_columns(row_type)))):
        try:
            yield line, row_type.model_validate({column_name(title): cell for title, cell in cells.items()})
        except ValidationError as error:
            raise InputError(f"{path}, line {line}: {first_problem(error)}") from None


def read_cells(
    path: Path, required: Sequence[Sequence[str]], unique: Collection[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Rows by the titles as written. Each of `required` is the names that one column may have."""
    csv.field_size_limit(MAX_LINE)
    lines = (line for _, line in unpadded_lines(path))
    if not (found := _find_header(path, lines, required)):
        return
    above, separator, first = found
    reader = csv.reader(chain([first], lines), delimiter=separator, skipinitialspace=True, strict=True)
    start = above + 1
    try:
        titles = _trimmed(next(reader))
        header = list(map(column_name, titles))
        if twice := [name for name in unique if header.count(name) > 1]:
            raise csv.Error(f"two columns are called '{twice[0]}'")
        keys = _distinct(titles)
        start = above + reader.line_num + 1
        for cells in reader:
            if len(filled := _trimmed(cells)) > len(header):
                raise csv.Error(f"{len(filled)} cells, but the header has {len(header)}")
            if filled and filled != titles:  # Files that were joined repeat their header.
                yield start, dict(zip(keys, map(str.strip, cells), strict=False))
            start = above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {start}: {error}") from None


@lru_cache(maxsize=4096)
def column_name(title: str) -> str:
    return re.sub(r"[\s_-]+", "_", title.strip("\ufeff").strip().lower())


def listed(names: Collection[str]) -> str:
    """Names from a file, for one line of a message."""
    shown = (name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}..." for name in names)
    line = ", ".join(name if name.isprintable() else ascii(name) for name in islice(shown, MOST_NAMES))
    return line + " and more" * (len(names) > MOST_NAMES)


def _find_header(
    path: Path, lines: Iterable[str], wanted: Sequence[Sequence[str]]
) -> tuple[int, str, str] | None:
    """How many lines stand above it, its separator, and the line itself. None for an empty file."""
    tried = []
    filled = ((above, line) for above, line in enumerate(lines) if line.strip())
    for above, line in islice(filled, _TITLE_LINES + 1):
        for separator in _SEPARATORS:
            titles = _trimmed(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            header = set(map(column_name, titles))
            if not (missing := [names for names in wanted if header.isdisjoint(names)]):
                return above, separator, line
            tried.append(((len(missing), len(titles) < 2, above, -len(titles)), missing, titles))
    if not tried:
        return None
    _, missing, titles = min(tried, key=lambda one: one[0])
    named = "; ".join(" or ".join(f"'{name}'" for name in names) for names in missing)
    raise NoHeader(f"{path}: its header lacks a column: {named}. It has: {listed(titles)}.")


def _distinct(titles: Iterable[str]) -> list[str]:
    """A column without a title of its own is called by its number."""
    keys: dict[str, None] = {}
    for number, title in enumerate((title.strip("\ufeff") for title in titles), 1):
        keys[f"{title} column {number}".strip() if not title or title in keys else title] = None
    return list(keys)


def _columns(row_type: type[BaseModel], required: bool = False) -> list[list[str]]:
    """For each field, the names that its column may have."""
    fields = {
        name: field for name, field in row_type.model_fields.items() if field.is_required() or not required
    }
    aliases = (field.validation_alias or name for name, field in fields.items())
    return [
        list(map(str, alias.choices if isinstance(alias, AliasChoices) else [alias])) for alias in aliases
    ]


def _trimmed(cells: Iterable[str]) -> list[str]:
    kept = [cell.strip() for cell in cells]
    while kept and not kept[-1]:
        kept.pop()
    return kept
