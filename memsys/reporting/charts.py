"""The report's charts, as positions in a unit square. The template draws them."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from memsys.analysis.findings import Standing
from memsys.analysis.statistics import Result

_TICKS = 5
_COSTS = {
    "context_tokens": ("context tokens", "tokens of memory shown to the reader"),
    "model_tokens": ("compute", "language-model tokens per sample, with ingestion"),
    "seconds": ("time", "seconds per sample; cached calls take none"),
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


def charts(standing: Standing, results: Sequence[Result]) -> Iterator[Chart]:
    if by_level := _by_distractors(standing, results):
        yield _chart(f"{standing.metric} against distractors", "distractors", by_level)
    for cost, (name, label) in _COSTS.items():
        # One line joins the budgets of a system.
        lines: dict[object, list[tuple[float, Result]]] = {}
        for system, entrant in standing.systems.items():
            if entrant.role != "rung":
                others = tuple(value for key, value in entrant.settings.items() if key != "budget")
                point = getattr(standing.costs[system], cost), standing.scores[system]
                lines.setdefault((entrant.spec, others), []).append(point)
        if any(x for line in lines.values() for x, _ in line):
            yield _chart(f"{standing.metric} against {name}", label, lines)


def _by_distractors(
    standing: Standing, results: Sequence[Result]
) -> dict[object, list[tuple[float, Result]]]:
    lines: dict[object, list[tuple[float, Result]]] = {}
    for result in results:
        is_own = (result.benchmark, result.metric) == (standing.benchmark, standing.metric)
        if is_own and result.system in standing.systems and re.fullmatch(r"d\d+", result.group):
            lines.setdefault(result.system, []).append((int(result.group[1:]), result))
    return lines


def _chart(title: str, x_label: str, lines: Mapping[object, Sequence[tuple[float, Result]]]) -> Chart:
    points = [point for line in lines.values() for point in line]
    xs, ys = _ticks(max(x for x, _ in points)), _ticks(max(result.high or 0.0 for _, result in points))

    def placed(x: float, result: Result) -> Point:
        y, low, high = (value or 0.0 for value in (result.value, result.low, result.high))
        tip = f"{result.system}: {y:.3f} [{low:.2f}, {high:.2f}] at {round(x, 3):,g}"
        return Point(result.system, x / xs[-1], y / ys[-1], low / ys[-1], high / ys[-1], tip)

    return Chart(
        title,
        x_label,
        [(x / xs[-1], f"{x:,.10g}") for x in xs],
        [(y / ys[-1], f"{y:g}") for y in ys],
        [sorted((placed(*point) for point in line), key=lambda point: point.x) for line in lines.values()],
    )


def _ticks(highest: float) -> list[float]:
    """Round numbers from 0 to at least `highest`."""
    highest = highest or 1.0
    unit = 10.0 ** math.floor(math.log10(highest / _TICKS))
    step = next(size * unit for size in (1, 2, 5, 10) if size * unit * _TICKS >= highest * (1 - 1e-9))
    return [i * step for i in range(math.ceil(highest / step - 1e-9) + 1)]
