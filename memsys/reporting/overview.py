"""A stage's scores as the one table that a command prints under its verdict."""

from collections.abc import Sequence
from itertools import zip_longest

from memsys.analysis.findings import Findings, Leaderboard, best_first
from memsys.logs.samples import Stage
from memsys.reporting.figures import gap
from memsys.reporting.tables import Table, sample_sizes, score_cell
from memsys.reporting.terminal import width_of
from memsys.reporting.trust import marked

Column = list[str]
"""A heading, and a cell for each system."""

_NARROW = 100
"""Under this width verdicts wrap and few metrics fit, so a table saves lines instead."""


def overview_table(findings: Findings, benchmark: str, stage: Stage, width: int) -> Table:
    """The headline metrics, and as many others as fit. Backends come first, and the best first.

    A system that is n/a has no row, because a note gives the reason. Nor has a step of a diagnosis.
    """
    manifest = findings.run.manifest
    roles = {name: info.role for name, info in manifest.benchmarks[benchmark].systems.items()}
    results = {
        (r.system, r.metric): r
        for r in findings.results
        if (r.benchmark, r.stage, r.group) == (benchmark, stage, "all") and roles[r.system] != "ablation"
    }
    boards = [] if manifest.kind == "check" else findings.leaderboards_of(benchmark, stage)
    headings = {result.metric: marked(result.metric, result.judged) for result in results.values()}
    headlines = list(dict.fromkeys(board.metric for board in boards)) or list(headings)
    ranked = best_first(results.values(), manifest.benchmarks[benchmark], headlines[0])
    systems = sorted(ranked, key=lambda name: roles[name] != "backend")
    scores = {
        metric: [heading, *(score_cell(results.get((system, metric))) for system in systems)]
        for metric, heading in headings.items()
    }
    sizes = sample_sizes(result for result in results.values() if result.metric in headlines)
    columns = [[f"system ({sizes})", *systems], *(scores.pop(metric) for metric in headlines)]
    if manifest.kind == "comparison":
        columns += filter(None, (_minus_leader(board, systems) for board in boards))
    backends = sum(roles[system] == "backend" for system in systems)
    if width < _NARROW and 0 < backends < len(systems) - 1:
        folded = _controls_beside(columns, backends)
        if width_of(folded) <= width:
            return folded
    for column in scores.values():
        if width_of(_table([*columns, column])) <= width:
            columns.append(column)
    return _table(columns)


def _minus_leader(board: Leaderboard, systems: Sequence[str]) -> Column:
    leader = next((name for name in board.scores if board.systems[name].role == "backend"), "")
    cells = {
        difference.system: f"{gap(difference, board.top)} {difference.outcome}"
        for difference in (one.reversed() for one in board.differences_of(leader))
    }
    heading = f"{board.metric} minus the best backend's"
    return [heading, *(cells.get(system, "") for system in systems)] if cells else []


def _controls_beside(columns: Sequence[Column], backends: int) -> Table:
    left = [column[: backends + 1] for column in columns]
    right = [[column[0], *column[backends + 1 :]] for column in columns]
    right[0][0] = "control"
    return _table([*left, *right])


def _table(columns: Sequence[Column]) -> Table:
    header, *rows = map(list, zip_longest(*columns, fillvalue=""))
    return Table("", header, rows)
