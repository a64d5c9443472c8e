"""Fits tables to the width of the HTML report, on a screen and on paper."""

import math
import re
from collections.abc import Iterator

from memsys.reporting.labels import Labels
from memsys.reporting.line_breaks import pieces
from memsys.reporting.tables import Table

# In characters.
PHONE_WIDTH = 44
_PAGE_WIDTH = 100
_NAME_WIDTH = 16
_GAP = 2

_INTERVAL = re.compile(r"\[[-+\d., ]+\]")


def with_interval(cell: str) -> tuple[str, str, str]:
    """The text before an interval, the interval, and the text after it."""
    found = _INTERVAL.search(cell)
    return cell.partition(found[0]) if found else (cell, "", "")


def backends_first(rows: list[list[str]], labels: Labels) -> list[list[str]]:
    return sorted(rows, key=lambda row: row[0] in labels and labels[row[0]].role != "backend")


def least_width(table: Table) -> int:
    return sum(_widths(table))


def page_parts(table: Table) -> Iterator[Table]:
    """As many tables as the page's width needs, each led by the first column."""
    widths = _widths(table)
    others = range(1, len(widths))
    for count in range(1, len(widths)):
        size = math.ceil(len(others) / count)
        parts = [[0, *others[start : start + size]] for start in range(0, len(others), size)]
        if all(sum(widths[column] for column in part) <= _PAGE_WIDTH for part in parts):
            break
    for part in parts:
        header, *rows = ([row[column] for column in part] for row in (table.columns, *table.rows))
        yield Table(table.title, header, rows)


def _widths(table: Table) -> list[int]:
    def width(cell: str) -> int:
        value, interval, _ = with_interval(cell)
        return max([len(interval) - 1, *map(len, pieces(value))])  # An interval is in smaller type.

    first, *others = (max(map(width, cells)) for cells in zip(table.columns, *table.rows, strict=True))
    return [one + _GAP for one in (max(first, _NAME_WIDTH), *others)]
