"""Which tables a run has for a paper, and what is in them. `latex` typesets them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memsys.analysis.diagnosis import Diagnosis
from memsys.analysis.findings import Findings, Leaderboard, best_first, stage_title
from memsys.logs.samples import Stage
from memsys.reporting.costs import COST_KINDS
from memsys.reporting.export import captions, estimates
from memsys.reporting.export.estimates import SECTIONS, by_role, formatted, rows_of, with_role
from memsys.reporting.tables import Cells, facets
from memsys.reporting.trust import marked

_FEW_GROUPS = 6

Cell = tuple[str, str]
"""A value, and its interval or nothing."""


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[Cell]
    is_stacked: bool = False
    """Whether an interval is set under its value, to save width."""


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    notes: list[str]
    corner: str
    rows: list[tuple[str, str]]
    """The section and the label of each."""
    columns: list[Column]


def tables(findings: Findings) -> Iterator[Table]:
    for benchmark, stage in findings.parts:
        yield from _score_tables(findings, benchmark, stage)
        boards = findings.leaderboards_of(benchmark, stage)
        yield from (_difference_table(findings, board) for board in boards if board.differences)
        if boards and findings.run.manifest.kind != "check":
            yield from _cost_table(findings, boards)
    yield from map(_loss_table, estimates.diagnoses(findings))


def _score_tables(findings: Findings, benchmark: str, stage: Stage) -> Iterator[Table]:
    """All metrics, and then the groups of the headline metrics."""
    info = findings.run.manifest.benchmarks[benchmark]
    systems = info.systems
    results = [
        result
        for result in findings.results
        if (result.benchmark, result.stage) == (benchmark, stage) and systems[result.system].role in SECTIONS
    ]
    boards = findings.leaderboards_of(benchmark, stage)
    headlines = list(dict.fromkeys(board.metric for board in boards))
    overall = sorted((r for r in results if r.group == "all"), key=lambda r: r.metric not in headlines)
    if not overall:
        return
    ranked = best_first(overall, info, (headlines or [overall[0].metric])[0])
    rows = [(section, name) for section, names in by_role(ranked, systems).items() for name in names]
    title = stage_title(benchmark, stage)
    by_metric = {(r.system, marked(r.metric, r.judged)): r for r in overall}
    notes = [*captions.of_scores(overall, findings, "Brackets")]
    yield Table(f"{title} scores", f"Scores on {title}.", notes, "System", rows, _columns(rows, by_metric))

    for metric, facet, cells in (one for headline in headlines for one in facets(results, headline)):
        notes = [*captions.of_scores([*cells.values()], findings, "Brackets")]
        about = f"{title} {metric} by {facet}", f"Scores on {title}, by {facet} ({metric}).", notes
        groups = list(dict.fromkeys(group for _, group in cells))
        if len(groups) <= max(_FEW_GROUPS, len(rows)):
            yield Table(*about, "System", rows, _columns(rows, cells))
        else:
            columns = [
                Column(with_role(name, systems[name].role), formatted([cells.get((name, g)) for g in groups]))
                for _, name in rows
            ]
            yield Table(*about, facet.capitalize(), [("", group) for group in groups], columns)


def _columns(rows: Sequence[tuple[str, str]], cells: Cells) -> list[Column]:
    headings = dict.fromkeys(heading for _, heading in cells)
    return [Column(one, formatted([cells.get((system, one)) for _, system in rows])) for one in headings]


def _labels(sections: estimates.Sections) -> list[tuple[str, str]]:
    return [(section, row.label) for section, rows in sections.items() for row in rows]


def _difference_table(findings: Findings, board: Leaderboard) -> Table:
    sections = estimates.differences(board)
    pairs = [row.estimate for row in rows_of(sections)]
    outcomes: dict[estimates.Estimate, str] = {one: one.outcome for one in board.differences}
    return Table(
        f"{board.title} {board.metric} differences",
        f"Paired differences in {marked(board.metric, board.judge)} on {board.title}.",
        [*captions.of_differences(board, findings, "Brackets")],
        "Systems",
        _labels(sections),
        [
            Column("Difference", formatted(pairs, signed=True)),
            Column("Verdict", [(outcomes[one], "") for one in pairs]),
        ],
    )


def _cost_table(findings: Findings, boards: Sequence[Leaderboard]) -> Iterator[Table]:
    costs = {name: cost for board in boards for name, cost in board.costs.items()}
    sections = by_role(costs, findings.run.manifest.benchmarks[boards[0].benchmark].systems)
    rows = [(section, name) for section, names in sections.items() for name in names]
    spent = [costs[name] for _, name in rows]
    if rows:
        title = stage_title(boards[0].benchmark, boards[0].stage)
        meanings = [f"{kind.name.capitalize()}: {kind.label}." for kind in COST_KINDS]
        yield Table(
            f"{title} costs",
            f"Cost per sample on {title}.",
            [*meanings, *captions.of_costs(findings)],
            "System",
            rows,
            [Column(kind.name.capitalize(), [(kind.text(one), "") for one in spent]) for kind in COST_KINDS],
        )


def _loss_table(alike: Sequence[Diagnosis]) -> Table:
    sections, first = estimates.losses(alike), alike[0]
    with_gold = [(f"{loss.score:.3f}", "") for diagnosis in alike for loss in diagnosis.losses]
    return Table(
        f"{first.benchmark} {first.metric} losses",
        f"Where {marked(first.metric, first.judge)} is lost on {first.benchmark}.",
        [*captions.of_losses(alike, "Brackets")],
        "Stage",
        _labels(sections),
        [
            Column("Loss", formatted([row.estimate for row in rows_of(sections)])),
            Column("Score with gold up to here", with_gold),
        ],
    )
