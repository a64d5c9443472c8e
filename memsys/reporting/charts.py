"""The report's charts, as positions in an SVG's own units. The template draws them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from memsys.analysis.findings import Findings, Leaderboard
from memsys.analysis.statistics import Result
from memsys.reporting.costs import COST_KINDS, COST_NOTE, budget_families
from memsys.reporting.tables import MANY_GROUPS, Table, score_cell, transposed
from memsys.reporting.trust import marked

LEFT, RIGHT, TOP, BOTTOM = 64, 340, 14, 200
"""Where the first and the last tick of each axis are."""

_MARKER = 13.0
_TICKS = 5

_Lines = Mapping[Any, Sequence[tuple[float, Result]]]


@dataclass(frozen=True)
class Point:
    system: str
    x: float
    y: float
    low: float
    high: float
    has_marker: bool = True


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[list[Point]]
    has_moved_points: bool


@dataclass(frozen=True)
class ChartSet:
    """Charts, and a table of their values that also serves as their legend."""

    charts: list[Chart]
    values: Table
    is_cost: bool = False


def chart_sets(board: Leaderboard, findings: Findings) -> Iterator[ChartSet]:
    info = findings.run.manifest.benchmarks[board.benchmark]
    backends_first = sorted(board.scores, key=lambda name: board.systems[name].role != "backend")
    systems = [name for name in backends_first if board.systems[name].role not in ("ablation", "anchor")]
    results = [r for r in findings.results if r.benchmark == board.benchmark and r.value is not None]
    for axis, values in info.axes.items():
        along = [r for r in results if r.metric == board.metric and r.group in values]
        lines = {name: [(values[r.group], r) for r in along if r.system == name] for name in systems}
        if lines := {name: line for name, line in lines.items() if line}:
            yield _along(axis, lines, any(derived.axis == axis for derived in info.derived))
    for other in (d.other for d in info.derived if d.kind == "user correlation" and d.metric == board.metric):
        held = {r.system: r for r in results if (r.metric, r.group) == (other, "all")}
        if lines := {
            name: [(held[name].value or 0.0, board.scores[name])] for name in systems if name in held
        }:
            chart = _chart(f"{board.metric} against {other}", other, lines)
            rows = [[name, score_cell(board.scores[name]), score_cell(held[name])] for name in lines]
            yield ChartSet([chart], Table(chart.title, ["system", chart.y_label, other], rows))
    is_only_headline = len(findings.leaderboards_of(board.benchmark, board.stage)) == 1
    if findings.run.manifest.kind != "check" and is_only_headline:
        yield from _against_costs(board, systems)


def _along(axis: str, lines: _Lines, is_curve: bool) -> ChartSet:
    metric = next(iter(lines.values()))[0][1].metric
    chart = _chart(f"{metric} {'by' if is_curve else 'against'} {axis}", axis, lines, is_curve)
    xs = sorted({x for line in lines.values() for x, _ in line})
    rows = [[name, *(score_cell(dict(line).get(x)) for x in xs)] for name, line in lines.items()]
    values = Table(chart.title, ["system", *(f"{axis} {x:,.10g}" for x in xs)], rows)
    return ChartSet([chart], transposed(values, axis) if len(xs) > MANY_GROUPS else values)


def _against_costs(board: Leaderboard, systems: Sequence[str]) -> Iterator[ChartSet]:
    kinds = [kind for kind in COST_KINDS if any(kind.of(board.costs[name]) for name in systems)]
    families = budget_families(board.systems)
    charts = []
    for kind in kinds:
        lines: dict[int, list[tuple[float, Result]]] = {}
        for name in systems:
            lines.setdefault(families[name], []).append((kind.of(board.costs[name]), board.scores[name]))
        charts.append(_chart(f"{board.metric} against {kind.name}", kind.label, lines))
    if charts:
        columns = ["system", charts[0].y_label, *(kind.label for kind in kinds)]
        rows = [
            [name, score_cell(board.scores[name]), *(kind.text(board.costs[name]) for kind in kinds)]
            for name in systems
        ]
        yield ChartSet(charts, Table(f"{board.metric} against cost", columns, rows, COST_NOTE), is_cost=True)


def _chart(title: str, x_label: str, lines: _Lines, is_curve: bool = False) -> Chart:
    """A curve is read for its shape: its axes span only its values, and only the table has intervals."""

    def heights(result: Result) -> list[float]:
        value = result.value or 0.0
        return [value, *(value if is_curve or end is None else end for end in (result.low, result.high))]

    points = [point for line in lines.values() for point in line]
    furthest, all_heights = max(x for x, _ in points), [y for _, result in points for y in heights(result)]
    xs, ys = _ticks(furthest), _ticks(max(all_heights), min(all_heights if is_curve else [0.0, *all_heights]))
    if is_curve:
        last = max(round(furthest), 2)
        xs = [*range(1, last, math.ceil(last / 10)), last]
    placed = [
        [
            Point(result.system, _place(x, xs, LEFT, RIGHT), *_down(heights(result), ys))
            for x, result in sorted(line, key=lambda point: point[0])
        ]
        for line in lines.values()
    ]
    drawn = _thinned(placed) if is_curve else _dodged(placed)
    return Chart(
        title,
        x_label,
        marked(points[0][1].metric, points[0][1].judged),
        [(_place(x, xs, LEFT, RIGHT), f"{x:,.10g}") for x in xs],
        [(_place(y, ys, BOTTOM, TOP), f"{y:g}") for y in ys],
        drawn,
        not is_curve and drawn != placed,
    )


def _down(heights: Sequence[float], ticks: Sequence[float]) -> tuple[float, float, float]:
    value, low, high = (_place(height, ticks, BOTTOM, TOP) for height in heights)
    return value, low, high


def _dodged(lines: Sequence[Sequence[Point]]) -> list[list[Point]]:
    """A point that would hide an earlier one moves sideways, to the nearest free place."""
    taken: list[Point] = []
    steps = sorted(range(LEFT - RIGHT, RIGHT - LEFT), key=abs)

    def dodged(point: Point) -> Point:
        places = (replace(point, x=point.x + step) for step in steps if LEFT <= point.x + step <= RIGHT)
        taken.append(next((place for place in places if _is_free(place, taken)), point))
        return taken[-1]

    return [[dodged(point) for point in line] for line in lines]


def _thinned(lines: Sequence[Sequence[Point]]) -> list[list[Point]]:
    """Where the markers of curves would hide each other, the curves take turns in having one."""
    turns = sorted(
        (point.x, (number - step) % len(lines), number, step)
        for number, line in enumerate(lines)
        for step, point in enumerate(line)
    )
    thinned = [list(line) for line in lines]
    taken: list[Point] = []
    for *_, number, step in turns:
        if _is_free(point := lines[number][step], taken):
            taken.append(point)
        else:
            thinned[number][step] = replace(point, has_marker=False)
    return thinned


def _is_free(point: Point, taken: Sequence[Point]) -> bool:
    return all(max(abs(point.x - other.x), abs(point.y - other.y)) >= _MARKER for other in taken)


def _place(value: float, ticks: Sequence[float], start: float, end: float) -> float:
    return round(start + (end - start) * max(0.0, (value - ticks[0]) / (ticks[-1] - ticks[0])), 1)


def _ticks(highest: float, lowest: float = 0.0) -> list[float]:
    """Round numbers from at most `lowest` to at least `highest`."""
    span = highest - lowest if highest - lowest > 1e-9 else 1.0
    unit = 10.0 ** math.floor(math.log10(span / _TICKS))
    step = next(size * unit for size in (1, 2, 5, 10) if size * unit * _TICKS >= span * (1 - 1e-9))
    return [i * step for i in range(math.floor(lowest / step), math.ceil((lowest + span) / step - 1e-9) + 1)]
