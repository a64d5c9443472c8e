"""Tables as people and spreadsheets save them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

from pydantic import AliasChoices, BaseModel, ValidationError

from memsys.errors import InputError, first_problem
from memsys.io.files import MAX_LINE, read_lines

Row = TypeVar("Row", bound=BaseModel)

_SEPARATORS = ",;\t|"
_TITLE_LINES = 20


def read_csv(path: Path, row_type: type[Row]) -> Iterator[tuple[int, Row]]:
    """Validated rows with their line numbers. The header is the first line that has the required columns."""
    csv.field_size_limit(MAX_LINE)
    lines = (line for _, line in read_lines(path))
    if not (found := _find_header(path, lines, _columns(row_type, required=True))):
        return
    above, separator, first = found
    reader = csv.reader(chain([first], lines), delimiter=separator, skipinitialspace=True, strict=True)
    start = above + 1
    try:
        titles = _trimmed(next(reader))
        header = _names(titles)
        if twice := [name for names in _columns(row_type) for name in names if header.count(name) > 1]:
            raise csv.Error(f"two columns are called '{twice[0]}'")
        start = above + reader.line_num + 1
        for cells in reader:
            if len(filled := _trimmed(cells)) > len(header):
                raise csv.Error(f"{len(filled)} cells, but the header has {len(header)}")
            if filled and filled != titles:  # Files that were joined repeat their header.
                yield start, row_type.model_validate(dict(zip(header, map(str.strip, cells), strict=False)))
            start = above + reader.line_num + 1
    except (csv.Error, ValidationError) as error:
        problem = first_problem(error) if isinstance(error, ValidationError) else error
        raise InputError(f"{path}, line {start}: {problem}") from None


def _find_header(
    path: Path, lines: Iterable[str], wanted: Sequence[list[str]]
) -> tuple[int, str, str] | None:
    """How many lines stand above it, its separator, and the line itself. None for an empty file."""
    missing, titles = wanted, 0
    for above, line in enumerate(lines):
        for separator in _SEPARATORS:
            header = set(_names(next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])))
            missing = min(missing, [names for names in wanted if not header.intersection(names)], key=len)
            if not missing:
                return above, separator, line
        if (titles := titles + bool(line.strip())) > _TITLE_LINES:
            break
    if not titles:
        return None
    named = "; ".join(" or ".join(f"'{name}'" for name in names) for names in missing)
    raise InputError(f"{path}: its header lacks a column: {named}.")


def _columns(row_type: type[BaseModel], required: bool = False) -> list[list[str]]:
    """For each field, the names that its column may have."""
    fields = {
        name: field for name, field in row_type.model_fields.items() if field.is_required() or not required
    }
    aliases = (field.validation_alias or name for name, field in fields.items())
    return [
        list(map(str, alias.choices if isinstance(alias, AliasChoices) else [alias])) for alias in aliases
    ]


def _names(cells: Iterable[str]) -> list[str]:
    return [re.sub(r"[\s_-]+", "_", cell.strip("\ufeff").strip().lower()) for cell in cells]


def _trimmed(cells: Iterable[str]) -> list[str]:
    kept = [cell.strip() for cell in cells]
    while kept and not kept[-1]:
        kept.pop()
    return kept
