"""Draws scores against a cost, or as curves along an axis."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from memsys.analysis.statistics import Result
from memsys.reporting.export.lettering import Lettering
from memsys.reporting.export.plots import PointPlot, Series

# Okabe and Ito's, which colour-blind readers can tell apart. The markers do the same in print.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
GREY = "#777777"

_MARKERS = "os^Dv<>PXph*"
_SIZE = 360, 190  # In points, like the next.
_APART = 6.5
_WIDE_RANGE = 50
_FEW_PLACES = 12


def draw_points(figure: Figure, axes: Axes, plot: PointPlot, lettering: Lettering) -> list[str]:
    """Gives the notes that explain how it is drawn."""
    figure.set_size_inches(_SIZE[0] / 72, _SIZE[1] / 72)
    axes.set_ylabel(lettering(plot.y_label, 40))
    axes.grid()
    places = sorted({x for series in plot.series for x, _ in series.points})
    if _scale(axes, places, plot.is_curve):
        axes.set_xlabel(f"{axes.get_xlabel()} (log scale)")
    axes.update_datalim([(x, y) for one in plot.series for x, result in one.points for y in _ends(result)])
    axes.margins(x=0.08, y=0.06)
    axes.autoscale_view()
    axes.set_autoscale_on(False)

    shifts = _side_by_side(axes, plot.series, places) if plot.is_curve else _pushed_apart(axes, plot.series)
    budgets: dict[tuple[int, str], list[tuple[float, float]]] = {}
    handles = []
    rightmost = axes.get_xlim()[1]
    for series, shift in zip(plot.series, shifts, strict=True):
        look = _look(series, plot.is_curve, is_dense=len(places) > _FEW_PLACES and plot.is_curve)
        xs = [_moved(axes, x, shift) for x, _ in series.points]
        ys = [result.value or 0.0 for _, result in series.points]
        lows, highs = zip(*(_ends(result) for _, result in series.points), strict=True)
        axes.vlines(xs, lows, highs, color=look["color"], linewidth=0.8, alpha=0.6)
        axes.plot(xs, ys, zorder=3, **look)
        handles.append(Line2D([], [], **look))
        budgets.setdefault((series.colour, look["color"]), []).append((xs[0], ys[0]))
        rightmost = max(rightmost, _moved(axes, xs[-1], _APART))
    notes = ["Points are moved sideways so that they do not hide each other."] * any(shifts)
    if not plot.is_curve and (joined := {key: line for key, line in budgets.items() if len(line) > 1}):
        notes.append("A thin line joins the budgets of one system.")
        for (_, colour), line in joined.items():
            axes.plot(*zip(*sorted(line), strict=True), color=colour, linewidth=0.6)
    axes.set_xlim(right=rightmost)

    labels = [lettering(series.label, 38) for series in plot.series]
    below = -(30 + 10 * axes.get_xlabel().count("\n")) / _SIZE[1]
    columns = 2 if max(map(len, labels)) > 22 else 3
    axes.legend(
        handles,
        labels,
        loc="upper left",
        bbox_to_anchor=(-0.03, below),
        ncols=columns,
        frameon=False,
        fontsize=7.5,
    )
    return notes


def _scale(axes: Axes, places: Sequence[float], is_curve: bool) -> bool:
    """Whether it is logarithmic."""
    positive = [x for x in places if x > 0]
    is_log = not is_curve and bool(positive) and positive[-1] > _WIDE_RANGE * positive[0]
    if is_log:
        # Unlike `log`, it has a place for a system that costs nothing.
        axes.set_xscale("symlog", linthresh=10 ** math.floor(math.log10(positive[0])), linscale=0.6)
        axes.xaxis.set_minor_locator(NullLocator())
    elif not is_curve:
        axes.update_datalim([(0, 0)], updatey=False)
    elif len(places) <= _FEW_PLACES:
        axes.set_xticks(places)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    # Moving points needs a margin, where a negative cost must not be named.
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:z,.10g}" if x >= 0 or is_curve else ""))
    return is_log


def _ends(result: Result) -> tuple[float, float]:
    value = result.value or 0.0
    return value if result.low is None else result.low, value if result.high is None else result.high


def _moved(axes: Axes, x: float, points: float) -> float:
    across, up = axes.transData.transform((x, 0))
    return float(axes.transData.inverted().transform((across + points, up))[0])


def _side_by_side(axes: Axes, series: Sequence[Series], places: Sequence[float]) -> list[float]:
    """Each curve's shift. The points of one place stay nearer to it than to the next."""
    across = [float(axes.transData.transform((x, 0))[0]) for x in places]
    room = min(0.7 * min(b - a for a, b in pairwise(across)), 0.12 * _SIZE[0])
    step = min(_APART, room / len(series))
    return [step * (number - (len(series) - 1) / 2) for number in range(len(series))]


def _pushed_apart(axes: Axes, series: Sequence[Series]) -> list[float]:
    """Each point's shift: to the right, until neither it nor its interval lies on a cheaper one's."""
    shifts = [0.0] * len(series)
    placed: list[tuple[float, float, float]] = []
    for number in sorted(range(len(series)), key=lambda number: series[number].points[0][0]):
        [(x, result)] = series[number].points
        (start, low), (_, high) = axes.transData.transform([(x, y) for y in _ends(result)]).tolist()
        in_the_way = (other for other, bottom, top in placed if low < top + _APART and bottom < high + _APART)
        across = max([start, *(other + _APART for other in in_the_way)])
        placed.append((across, low, high))
        shifts[number] = across - start
    return shifts


def _look(series: Series, is_curve: bool, is_dense: bool) -> dict[str, Any]:
    colour = COLOURS[series.colour % len(COLOURS)] if series.is_backend else GREY
    return {
        "color": colour,
        "marker": _MARKERS[series.marker % len(_MARKERS)],
        "markersize": 3 if is_dense else 5,
        "markerfacecolor": colour if series.is_backend else "white",
        "markeredgewidth": 0.8,
        "linestyle": "none" if not is_curve else "-" if series.is_backend else "--",
        "linewidth": 1.1 if series.is_backend else 0.8,
    }
