"""The report's charts, as positions in a unit square. The template draws them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from memsys.analysis.findings import Findings, Leaderboard
from memsys.analysis.statistics import Result

_TICKS = 5
_COSTS = {
    "context_tokens": ("context tokens", "tokens of memory shown to the reader"),
    "model_tokens": ("compute", "language-model tokens per sample, with ingestion"),
    "seconds": ("time", "backend's seconds per sample; cached calls take none"),
}


@dataclass(frozen=True)
class Point:
    system: str
    x: float
    y: float
    low: float
    high: float
    tip: str


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[list[Point]]


def charts(board: Leaderboard, findings: Findings) -> Iterator[Chart]:
    info = findings.run.manifest.benchmarks[board.benchmark]
    results = [r for r in findings.results if r.benchmark == board.benchmark and r.system in board.systems]
    for axis, values in info.axes.items():
        if lines := _along(values, [result for result in results if result.metric == board.metric]):
            is_curve = any(derived.axis == axis for derived in info.derived)
            yield _chart(f"{board.metric} {'by' if is_curve else 'against'} {axis}", axis, lines, is_curve)
    for other in (d.other for d in info.derived if d.kind == "user correlation" and d.metric == board.metric):
        held = {r.system: r.value for r in results if (r.metric, r.group) == (other, "all")}
        points = {s: [(x, board.scores[s])] for s, x in held.items() if x is not None}
        if points:
            yield _chart(f"{board.metric} against {other}", other, points)
    if (
        findings.run.manifest.kind != "check"
        and len(findings.leaderboards_of(board.benchmark, board.stage)) == 1
    ):
        yield from _cost_charts(board)


def _cost_charts(board: Leaderboard) -> Iterator[Chart]:
    for cost, (name, label) in _COSTS.items():
        # One line joins the budgets of a system.
        lines: dict[object, list[tuple[float, Result]]] = {}
        for system, system_info in board.systems.items():
            if system_info.role not in ("ablation", "anchor"):
                others = tuple(value for key, value in system_info.settings.items() if key != "budget")
                point = getattr(board.costs[system], cost), board.scores[system]
                lines.setdefault((system_info.spec, others), []).append(point)
        if any(x for line in lines.values() for x, _ in line):
            yield _chart(f"{board.metric} against {name}", label, lines)


def _along(axis: Mapping[str, float], results: Sequence[Result]) -> dict[str, list[tuple[float, Result]]]:
    """Each system's results in the groups that have a place on the axis."""
    lines: dict[str, list[tuple[float, Result]]] = {}
    for result in results:
        if result.group in axis and result.value is not None:
            lines.setdefault(result.system, []).append((axis[result.group], result))
    return lines


def _chart(
    title: str, x_label: str, lines: Mapping[Any, Sequence[tuple[float, Result]]], is_curve: bool = False
) -> Chart:
    """A curve is read for its shape. So its axes span only its values, and intervals are left to the tips."""
    points = [point for line in lines.values() for point in line]
    xs = _ticks(max(x for x, _ in points))
    ys = _ticks(max(result.high or result.value or 0.0 for _, result in points))
    if is_curve:
        values = [result.value or 0.0 for _, result in points]
        last = round(max(x for x, _ in points))
        xs, ys = (
            [*range(1, max(last, 2), math.ceil(last / 10)), max(last, 2)],
            _ticks(max(values), min(values)),
        )

    def placed(x: float, result: Result) -> Point:
        y = result.value or 0.0
        low, high = (y if bound is None else bound for bound in (result.low, result.high))
        tip = f"{result.system}: {y:.3f} [{low:.2f}, {high:.2f}] at {round(x, 3):,g}"
        low, high = (y, y) if is_curve else (low, high)
        return Point(result.system, _share(x, xs), _share(y, ys), _share(low, ys), _share(high, ys), tip)

    return Chart(
        title,
        x_label,
        [(_share(x, xs), f"{x:,.10g}") for x in xs],
        [(_share(y, ys), f"{y:g}") for y in ys],
        [sorted((placed(*point) for point in line), key=lambda point: point.x) for line in lines.values()],
    )


def _share(value: float, ticks: Sequence[float]) -> float:
    return max(0.0, (value - ticks[0]) / (ticks[-1] - ticks[0]))


def _ticks(highest: float, lowest: float = 0.0) -> list[float]:
    """Round numbers from at most `lowest` to at least `highest`."""
    span = highest - lowest if highest - lowest > 1e-9 else 1.0
    unit = 10.0 ** math.floor(math.log10(span / _TICKS))
    step = next(size * unit for size in (1, 2, 5, 10) if size * unit * _TICKS >= span * (1 - 1e-9))
    return [i * step for i in range(math.floor(lowest / step), math.ceil((lowest + span) / step - 1e-9) + 1)]
