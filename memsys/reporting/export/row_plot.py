"""Draws estimates one under the other, with their names on the left and their values on the right."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from memsys.reporting.export.estimates import Row, formatted, rows_of
from memsys.reporting.export.lettering import Lettering
from memsys.reporting.export.plots import RowPlot
from memsys.reporting.export.point_plot import COLOURS, GREY

# In points, which are also the units of the vertical axis.
_WIDTH = 175
_LINE = 9.8
_PADDING = 5
_INDENT = 7


def draw_rows(figure: Figure, axes: Axes, plot: RowPlot, lettering: Lettering) -> None:
    rows = rows_of(plot.sections)
    values = iter(formatted([row.estimate for row in rows], plot.signed))
    beside: dict[str, Any] = {
        "xycoords": ("axes fraction", "data"),
        "textcoords": "offset points",
        "va": "center",
        "annotation_clip": False,
    }
    titles: list[Text] = []
    labels: list[Text] = []
    top = 0.0
    for section, members in plot.sections.items():
        top += _PADDING / 2 * bool(titles)
        middle, top = _place(text := lettering(section, 76), top)
        blank = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
        titles.append(axes.annotate(text, (0, middle), (0, 0), style="italic", bbox=blank, **beside))
        for row in members:
            middle, top = _place(text := lettering(row.label, 32), top)
            labels.append(axes.annotate(text, (0, middle), (0, 0), **beside))
            axes.annotate(" ".join(next(values)).strip(), (1, middle), (6, 0), size=7, **beside)
            _draw(axes, row, middle, plot.bars)
    figure.set_size_inches(_WIDTH / 72, top / 72)
    axes.set_ylim(top, 0)
    margin = max(label.get_window_extent().width for label in labels) + 8
    for label in labels:
        label.set_x(-margin)
    for title in titles:
        title.set_x(-margin - _INDENT)

    if plot.scale:
        axes.update_datalim([(end, 0) for end in plot.scale])
    else:
        axes.axvline(0, color="black", linewidth=0.6, zorder=1)
    axes.use_sticky_edges = False
    axes.margins(x=0.04)
    axes.autoscale(axis="x")
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.grid(axis="x")
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)


def _place(text: str, top: float) -> tuple[float, float]:
    """The middle and the bottom of its row."""
    height = _LINE * (text.count("\n") + 1) + _PADDING
    return top + height / 2, top + height


def _draw(axes: Axes, row: Row, y: float, as_bar: bool) -> None:
    value, low, high = row.estimate.value or 0.0, row.estimate.low, row.estimate.high
    colour = COLOURS[0] if row.role == "backend" else GREY
    if low is not None and high is not None:
        axes.plot([low, high], [y, y], color="black" if as_bar else colour, linewidth=1, marker="|", ms=4)
    if as_bar:
        axes.barh(y, value, height=9, color="#80b9d9")
    else:
        face = colour if row.role == "backend" else "white"
        axes.plot([value], [y], marker="o", markersize=4.5, color=colour, markerfacecolor=face)
