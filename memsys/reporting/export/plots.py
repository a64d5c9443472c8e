"""Which figures a run has, and what is in them. `drawing` draws them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from memsys.analysis.findings import Findings, Leaderboard
from memsys.analysis.statistics import Result
from memsys.reporting.costs import COST_KINDS, budget_families
from memsys.reporting.export import captions, estimates
from memsys.reporting.export.estimates import SECTIONS, Sections, by_role, rows_of, with_role
from memsys.reporting.trust import marked


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    notes: list[str]
    x_label: str


@dataclass(frozen=True)
class RowPlot(Plot):
    """Each estimate has a row of its own, so none can hide another."""

    sections: Sections
    scale: tuple[float, float] | None = None
    signed: bool = False
    bars: bool = False


@dataclass(frozen=True)
class Series:
    label: str
    is_backend: bool
    colour: int
    marker: int
    """Both are the same for a system in all figures of its benchmark."""
    points: list[tuple[float, Result]]


@dataclass(frozen=True)
class PointPlot(Plot):
    y_label: str
    series: list[Series]
    is_curve: bool = False


def plots(findings: Findings) -> Iterator[RowPlot | PointPlot]:
    for board in findings.leaderboards:
        name, metric = f"{board.title} {board.metric}", marked(board.metric, board.judge)
        if not (sections := estimates.scores(board)):
            continue
        shown = [board.scores[row.label] for row in rows_of(sections)]
        notes = [*captions.of_scores(shown, findings, "Lines")]
        yield RowPlot(f"{name} scores", board.title, notes, metric, sections, (board.bottom, board.top))
        if board.differences:
            yield RowPlot(
                f"{name} differences",
                f"{board.title}, paired differences",
                [*captions.of_differences(board, findings, "Lines")],
                f"Difference in {metric}",
                estimates.differences(board),
                signed=True,
            )
        if findings.run.manifest.kind != "check":
            yield from _cost_plots(board, findings, shown)
        yield from _curves(board, findings)
    for alike in estimates.diagnoses(findings):
        first = alike[0]
        yield RowPlot(
            f"{first.benchmark} {first.metric} losses",
            f"{first.benchmark}, where the score is lost",
            [*captions.of_losses(alike, "Lines")],
            f"Loss in {marked(first.metric, first.judge)}",
            estimates.losses(alike),
            bars=True,
        )


def _cost_plots(board: Leaderboard, findings: Findings, shown: Sequence[Result]) -> Iterator[PointPlot]:
    for kind in COST_KINDS:
        spent = {result.system: kind.of(board.costs[result.system]) for result in shown}
        if any(spent.values()):
            yield PointPlot(
                f"{board.title} {board.metric} against {kind.field}",
                f"{board.title}, score against cost",
                [*captions.of_scores(shown, findings, "Vertical lines"), *captions.of_costs(findings)],
                kind.label.capitalize(),
                marked(board.metric, board.judge),
                _series(board, findings, {r.system: [(spent[r.system], r)] for r in shown}),
            )


def _curves(board: Leaderboard, findings: Findings) -> Iterator[PointPlot]:
    results = [
        r
        for r in findings.results
        if (r.benchmark, r.stage, r.metric) == (board.benchmark, board.stage, board.metric)
        and r.value is not None
        and r.system in board.systems
        and board.systems[r.system].role in SECTIONS
    ]
    for axis, places in findings.run.manifest.benchmarks[board.benchmark].axes.items():
        placed = sorted((r for r in results if r.group in places), key=lambda r: places[r.group])
        if len({places[result.group] for result in placed}) > 1:
            points: dict[str, list[tuple[float, Result]]] = {}
            for result in placed:
                points.setdefault(result.system, []).append((places[result.group], result))
            yield PointPlot(
                f"{board.title} {board.metric} by {axis}",
                f"{board.title}, by {axis}",
                [*captions.of_scores(placed, findings, "Vertical lines")],
                axis[:1].upper() + axis[1:],
                marked(board.metric, board.judge),
                _series(board, findings, points),
                is_curve=True,
            )


def _series(
    board: Leaderboard, findings: Findings, points: Mapping[str, list[tuple[float, Result]]]
) -> list[Series]:
    systems = findings.run.manifest.benchmarks[board.benchmark].systems
    listed = [name for names in by_role(systems, systems).values() for name in names]
    families = budget_families({name: systems[name] for name in listed})
    return [
        Series(with_role(name, systems[name].role), systems[name].role == "backend", family, number, found)
        for number, (name, family) in enumerate(families.items())
        if (found := points.get(name))
    ]
