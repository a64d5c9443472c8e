"""Prints tables. Names and messages come from users and models, so none of it is read as markup."""

from collections.abc import Iterable, Iterator

import regex
from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from memsys.reporting.tables import Table

# Escape codes, the controls that reorder the text after them, and bytes that were not UTF-8.
_CONTROLS = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_CONTROL = regex.compile(f"[{_CONTROLS}]")
# Arabic and Hebrew need the two right-to-left marks. In other text they only move numbers about.
_CONTROL_OR_MARK = regex.compile(rf"[{_CONTROLS}\u200f\u061c]")
_RIGHT_TO_LEFT = regex.compile(
    r"[[\p{Bidi_Class=R}\p{Bidi_Class=AL}\p{Bidi_Class=AN}]--\p{Bidi_Control}]", regex.V1
)
_UNWRAPPED_WIDTH = 160
_GAP = 3


def printable(text: str) -> str:
    """With each character that could disguise the text spelt out, as Python would write it."""
    unsafe = _CONTROL if _RIGHT_TO_LEFT.search(text) else _CONTROL_OR_MARK
    return str(unsafe.sub(lambda character: repr(character[0])[1:-1], text))


def screen_width() -> int:
    return _console().width


def width_of(table: Table) -> int:
    return sum(_column_widths(table)) - _GAP


def show(tables: Iterable[Table], notes: Iterable[str] = (), ruled: bool = True) -> None:
    console = _console()
    for table in tables:
        if table.title:
            console.print(printable(table.title), style="bold", soft_wrap=True)
        for columns in _fitting(table, console.width):
            rendered = (
                RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
                if ruled
                else RichTable(box=None, pad_edge=False, padding=(0, _GAP, 0, 0))
            )
            for column in columns:
                rendered.add_column(printable(table.columns[column]), overflow="fold")
            for row in table.rows:
                rendered.add_row(*(printable(row[column]) for column in columns))
            console.print(rendered)
            console.print()
        if table.note:
            console.print(f"{printable(table.note)}\n", soft_wrap=True)
    for note in notes:
        console.print(printable(note), soft_wrap=True)


def _console() -> Console:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _UNWRAPPED_WIDTH
    return console


def _column_widths(table: Table) -> list[int]:
    return [max(map(len, column)) + _GAP for column in zip(table.columns, *table.rows, strict=True)]


def _fitting(table: Table, width: int) -> Iterator[list[int]]:
    """The columns in as many sets as the width needs, each led by the first column."""
    widths = _column_widths(table)
    columns = [0]
    for column in range(1, len(widths)):
        if len(columns) > 1 and sum(widths[c] for c in [*columns, column]) - _GAP > width:
            yield columns
            columns = [0]
        columns.append(column)
    yield columns
