"""Prints tables. Names and messages come from users and models, so none of it is read as markup."""

from collections.abc import Iterable, Iterator

from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from memsys.logs.printable import printable
from memsys.reporting.tables import Table

_UNWRAPPED_WIDTH = 160
_GAP = 3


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
