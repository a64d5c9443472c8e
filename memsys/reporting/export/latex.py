"""Typesets a table with booktabs. One that is too large for a page is split, and nothing is left out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from memsys.reporting.export.latex_text import UNICODE_MACRO, as_printed, escaped
from memsys.reporting.export.tables import Cell, Column, Table
from memsys.reporting.line_breaks import pieces, wrapped

# Widths are in em. The page is that of the class `article`, which is narrower than most.
_PAGE = 37.2
_HALF_PAGE = 24.0
_LEAST_LABEL = 10.0
_HEADING = 7.5
_GAP = 0.9
_CHARACTER = 0.5
_LINES = 44
_FLOATS = 10  # LaTeX stops if too many are waiting for a page.


def typeset(table: Table, label: str) -> str:
    floats: list[list[str]] = [[]]
    room = height = max(_LINES - len(" ".join([table.title, *table.notes])) // 60 - 2, _LINES // 2)
    stacked = [replace(column, is_stacked=True) for column in table.columns]
    panels = min(list(_panels(table.columns)), list(_panels(stacked)), key=len)
    for columns in panels:
        for tabular, lines in _tabulars(table, columns, _label_width(table, panels), height):
            if floats[-1] and lines > room:
                floats.append([])
                room = height
            floats[-1].append(tabular)
            room -= lines
    is_wide = _label_width(table, panels) + max(map(_panel_width, panels)) > _HALF_PAGE
    environment = "table*" if is_wide else "table"
    parts = []
    for number, tabulars in enumerate(floats, 1):
        caption = table.notes if number == 1 else [f"Part {number} of {len(floats)}."]
        parts += [
            rf"\begin{{{environment}}}[htbp]",
            rf"\caption[{{{escaped(table.title)}}}]{{{escaped(' '.join([table.title, *caption]))}}}",
            rf"\label{{tab:{label}{f':{number}' * (number > 1)}}}",
            r"\medskip\centering\small\setlength{\tabcolsep}{4pt}",
            "\n\\par\\medskip\n".join(tabulars),
            rf"\end{{{environment}}}",
        ]
        if number % _FLOATS == 0:
            parts.append(r"\clearpage")
    macro = [UNICODE_MACRO] * any(r"\memsysunicode" in part for part in parts)
    return "\n".join([r"% Needs \usepackage{booktabs}.", *macro, *parts, ""])


def _panels(columns: Sequence[Column]) -> Iterator[list[Column]]:
    """As many columns side by side as fit."""
    panel: list[Column] = []
    for column in columns:
        if panel and _panel_width([*panel, column]) > _PAGE - _LEAST_LABEL:
            yield panel
            panel = []
        panel.append(column)
    yield panel


def _width(column: Column) -> float:
    widths = (
        (0.47 * len(value) + 0.4 * value.count("−"), 0.39 * len(interval)) for value, interval in column.cells
    )
    cells = (max(parts) if column.is_stacked else sum(parts) for parts in widths)
    heading = as_printed(column.heading)
    unbroken = (_CHARACTER * len(piece) for piece in pieces(heading))
    return max(*cells, *unbroken, min(_CHARACTER * len(heading), _HEADING))


def _panel_width(columns: Sequence[Column]) -> float:
    return sum(_width(column) + _GAP for column in columns)


def _label_width(table: Table, panels: Sequence[Sequence[Column]]) -> float:
    longest = max(len(table.corner), *(len(as_printed(label)) + 2 for _, label in table.rows))
    left = _PAGE - max(map(_panel_width, panels))
    return max(min(_CHARACTER * longest, left), _LEAST_LABEL)


def _tabulars(
    table: Table, columns: Sequence[Column], label_width: float, most_lines: int
) -> Iterator[tuple[str, int]]:
    """Each with its height in lines."""
    full_width = label_width + _panel_width(columns) - 1  # An italic em is wider.
    headings = [_boxed(column.heading, _width(column), r"\raggedleft", "b") for column in columns]
    header = " & ".join([_boxed(table.corner, label_width, r"\raggedright", "b"), *headings]) + r" \\"
    header_lines = 2 + max(_lines(column.heading, _width(column)) for column in columns)

    chunks: list[list[int]] = [[]]
    heights = [header_lines]
    for number, (section, label) in enumerate(table.rows):
        lines = max(_lines(label, label_width - 1), 2 * columns[0].is_stacked)
        title_lines = _lines(section, full_width) + 1 if section else 0
        is_new = not number or section != table.rows[number - 1][0]
        if chunks[-1] and heights[-1] + lines + title_lines * is_new > most_lines:
            chunks.append([])
            heights.append(header_lines)
        heights[-1] += lines + title_lines * (is_new or not chunks[-1])
        chunks[-1].append(number)

    for chunk, height in zip(chunks, heights, strict=True):
        source = [rf"\begin{{tabular}}{{@{{}}l{'r' * len(columns)}@{{}}}}", r"\toprule", header]
        for section, numbers in groupby(chunk, lambda number: table.rows[number][0]):
            source.append(r"\midrule")
            if section:
                title = _boxed(section, full_width, r"\raggedright")
                source.append(rf"\multicolumn{{{len(columns) + 1}}}{{@{{}}l@{{}}}}{{\itshape {title}}} \\")
            for number in numbers:
                style = r"\raggedright\hangindent=0.7em"
                label = r"\quad " * bool(section) + _boxed(table.rows[number][1], label_width - 1, style)
                source.append(
                    " & ".join([label, *(_cell(one.cells[number], one.is_stacked) for one in columns)])
                    + r" \\"
                )
        yield "\n".join([*source, r"\bottomrule", r"\end{tabular}"]), height


def _lines(text: str, width: float) -> int:
    return len(wrapped(as_printed(text), int(width / _CHARACTER + 0.01)))


def _boxed(text: str, width: float, style: str, anchor: str = "t") -> str:
    if _lines(text, width) == 1:
        return escaped(text)
    return rf"\parbox[{anchor}]{{{width:.1f}em}}{{{style}\relax\strut {escaped(text)}\strut}}"


def _cell(cell: Cell, is_stacked: bool) -> str:
    """Cells hold only numbers and our own words."""
    value, interval = (text.replace("−", "$-$") for text in cell)
    if interval and is_stacked:
        return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{value}\\[-2pt]{{\scriptsize {interval}}}\end{{tabular}}"
    return rf"{value} {{\scriptsize {interval}}}" if interval else value
