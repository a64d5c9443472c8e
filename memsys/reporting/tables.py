"""Lays findings out as tables of plain text, for the terminal and the reports alike."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from memsys.analysis.costs import WorkCost, work_costs
from memsys.analysis.diagnosis import Diagnosis
from memsys.analysis.differences import Difference
from memsys.analysis.findings import Leaderboard, stage_title
from memsys.analysis.statistics import Result
from memsys.logs.judge_record import JudgeRecord
from memsys.logs.samples import STAGES, Sample, Stage, by_system
from memsys.reporting import trust
from memsys.reporting.figures import gap, number, plural, rate, users_to_settle
from memsys.runtime.counters import counted

MANY_GROUPS = 16
NOT_SCORED = (
    "A sample is not scored if it lacks gold, a prediction or the judge's verdict. Means leave it out."
)

Cells = dict[tuple[str, str], Result]
"""By system and column."""


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    """The first cell of each row names it."""
    note: str = ""


def score_tables(
    results: Sequence[Result], judges: Mapping[str, JudgeRecord | None], all_groups: bool = True
) -> Iterator[Table]:
    """`judges` are by benchmark."""
    for benchmark in dict.fromkeys(result.benchmark for result in results):
        for stage in STAGES:
            yield from stage_tables(results, benchmark, stage, judges.get(benchmark), all_groups)


def stage_tables(
    results: Sequence[Result],
    benchmark: str,
    stage: Stage,
    judge: JudgeRecord | None,
    all_groups: bool = True,
) -> Iterator[Table]:
    """The stage's metrics, then the groups of each metric or of only the first.

    A system that is n/a at the stage has no row, because a note gives the reason.
    """
    if not (
        of_stage := [result for result in results if (result.benchmark, result.stage) == (benchmark, stage)]
    ):
        return
    title = stage_title(benchmark, stage)
    systems = list(dict.fromkeys(result.system for result in of_stage))
    overall = {(r.system, trust.marked(r.metric, r.judged)): r for r in of_stage if r.group == "all"}
    yield _table(title, systems, overall, judge)
    grouped = list(dict.fromkeys(result.metric for result in of_stage if result.group != "all"))
    for metric in grouped if all_groups else grouped[:1]:
        for name, facet, cells in facets(of_stage, metric):
            table = _table(f"{title}, {name} by {facet}", systems, cells, judge)
            is_wide = len(table.columns) > max(MANY_GROUPS, len(systems))
            yield transposed(table, facet) if is_wide else table


def facets(results: Iterable[Result], metric: str) -> list[tuple[str, str, Cells]]:
    """For each facet of a metric's groups: the metric as it is shown, the facet, and the results."""
    found: dict[tuple[str, str], Cells] = {}
    for result in sorted((r for r in results if r.metric == metric and r.group != "all"), key=_group_order):
        facet, _, group = result.group.rpartition(":")
        found.setdefault((facet, trust.marked(metric, result.judged)), {})[result.system, group] = result
    return [(name, facet or "group", found[facet, name]) for facet, name in sorted(found)]


def footnote(judge: JudgeRecord | None) -> str:
    return f"{trust.MARK} {trust.caption(judge)}" if judge else ""


def difference_table(board: Leaderboard) -> Table:
    rows = [
        [d.system, d.other, gap(d, board.top), d.outcome, f"{d.n:,}", f"{d.users:,}", _needed(d)]
        for d in board.differences
    ]
    columns = ["system", "compared with", "difference", "verdict", "samples", "users", "users needed"]
    title = f"{board.title}, paired differences in {trust.marked(board.metric, board.judge)}"
    return Table(title, columns, rows, footnote(board.judge))


def _needed(difference: Difference) -> str:
    if difference.users_needed:
        return users_to_settle(difference.users_needed)
    return "no gap" if difference.outcome == "not distinguishable" else ""


def diagnosis_table(diagnosis: Diagnosis) -> Table:
    top = diagnosis.top
    rows = [
        [loss.stage, gap(loss.amount, top, signed=False), number(loss.score, top)]
        for loss in diagnosis.losses
    ]
    metric = trust.marked(diagnosis.metric, diagnosis.judge)
    title = f"{diagnosis.benchmark}: where {diagnosis.system} loses {metric}"
    columns = ["stage", "loss", "score with gold up to this stage"]
    return Table(
        title, columns, [["no gold", "", number(diagnosis.score, top)], *rows], footnote(diagnosis.judge)
    )


def cost_table(samples: Sequence[Sample]) -> Table:
    rows = []
    for system, played in by_system(samples).items():
        totals = [
            sum(sample.prompt_tokens for sample in played),
            sum(sample.completion_tokens for sample in played),
        ]
        failed = rate(sum(sample.failure is not None for sample in played), len(played))
        troubled = rate(sum(bool(sample.failed_calls) for sample in played), len(played))
        rows.append([system, f"{len(played):,}", failed, troubled, *(f"{total:,}" for total in totals)])
    columns = ["system", "samples", "failed", "with a failed call", "tokens in", "tokens out"]
    note = (
        "A failed sample has no output, and gets the worst score. A failed call is one that the system "
        "went on from. The tokens are a language model's, and include the reader's."
    )
    return Table("cost and failures", columns, rows, note)


def work_tables(samples: Sequence[Sample]) -> Iterator[Table]:
    costs = work_costs(samples)
    columns = ["system", "work", "calls", "model calls", "tokens", "median ms", "p95 ms", "items", "bytes"]
    note = (
        "A call writes one session into memory, or recalls for one query. Times are per call: the median, "
        "and the 95th percentile. They include the backend's share of each batch of model calls, and cached "
        "model calls take no time. Items and bytes are what it holds per user."
    )
    for benchmark in dict.fromkeys(cost.benchmark for cost in costs):
        rows = [_work_row(cost) for cost in costs if cost.benchmark == benchmark]
        yield Table(f"{benchmark}: what the backends cost", columns, rows, note)


def _work_row(cost: WorkCost) -> list[str]:
    counts = (f"{count:,}" for count in (cost.calls, cost.model_calls, cost.tokens))
    times = (f"{1000 * seconds:,.1f}" for seconds in (cost.median_seconds, cost.p95_seconds))
    held = ("n/a" if size is None else f"{size:,.0f}" for size in (cost.items_held, cost.bytes_held))
    return [cost.system, cost.work, *counts, *times, *(held if cost.work == "writing" else ("", ""))]


def incidents(samples: Sequence[Sample]) -> Iterator[str]:
    """A line for each of a system's counters, and one for each kind of failure with its first example."""
    for system, played in by_system(samples).items():
        counts: Counter[str] = Counter()
        for sample in played:
            counts.update(sample.counts)
        yield from (f"{system}: {counted(name, count)}" for name, count in sorted(counts.items()))
        yield from _failed_like(system, "sample", (sample.failure for sample in played))
        yield from _failed_like(system, "call", (cause for sample in played for cause in sample.failed_calls))
    if tokens := sum(sample.judge_tokens for sample in samples):
        yield f"The judge used {tokens:,} tokens, which are not counted in any system's cost."
    yield from _judge_failures(samples)


def failure_notes(samples: Sequence[Sample]) -> Iterator[str]:
    """Of the incidents, the failures alone. Those that a system went on after are only counted."""
    troubled = []
    for system, played in by_system(samples).items():
        yield from _failed_like(system, "sample", (sample.failure for sample in played))
        if kinds := Counter(cause.partition(":")[0] for sample in played for cause in sample.failed_calls):
            troubled.append(f"{kinds.total():,} in {system} ({', '.join(kinds)})")
    if troubled:
        yield f"Model calls failed: {'; '.join(troubled)}."
    yield from _judge_failures(samples)


def _failed_like(system: str, unit: str, causes: Iterable[str | None]) -> Iterator[str]:
    by_kind: dict[str, list[str]] = {}
    for cause in filter(None, causes):
        by_kind.setdefault(cause.partition(":")[0], []).append(cause)
    for same in by_kind.values():
        yield f"{system}: {plural(len(same), unit)} failed like this: {same[0][:300]}"


def _judge_failures(samples: Sequence[Sample]) -> Iterator[str]:
    unscored = [sample.judge_failures[0] for sample in samples if sample.judge_failures]
    for kind, count in Counter(cause.partition(":")[0] for cause in unscored).items():
        example = next(cause for cause in unscored if cause.startswith(kind))
        yield (
            f"The judge failed on {plural(count, 'sample')}, so some scores are missing. "
            f"For example: {example[:300]}"
        )


def sample_sizes(results: Iterable[Result]) -> str:
    sizes = sorted({result.n for result in results})
    return f"n = {sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else f"n = {sizes[0]}"


def _table(title: str, systems: Sequence[str], cells: Cells, judge: JudgeRecord | None) -> Table:
    columns = list(dict.fromkeys(column for _, column in cells))
    rows = [[system, *(score_cell(cells.get((system, column))) for column in columns)] for system in systems]
    judged = footnote(judge) if any(result.judged for result in cells.values()) else ""
    note = f"{NOT_SCORED * any(result.unscored for result in cells.values())} {judged}".strip()
    return Table(f"{title} ({sample_sizes(cells.values())})", ["system", *columns], rows, note)


def transposed(table: Table, corner: str) -> Table:
    (_, *systems), *rows = map(list, zip(table.columns, *table.rows, strict=True))
    return Table(table.title, [corner, *systems], rows, table.note)


def score_cell(result: Result | None) -> str:
    if result is None:
        return "n/a"
    unscored = f"({result.unscored:,} not scored)" if result.unscored else ""
    if result.value is None:
        return unscored
    if result.low is None or result.high is None:
        return f"{result.value:.2f} {unscored}".strip()
    digits = 1 if max(result.high, -result.low) > 5 else 2
    interval = f"[{result.low:z.{digits}f}, {result.high:z.{digits}f}]"
    return f"{result.value:z.{digits + 1}f} {interval} {unscored}".strip()


def _group_order(result: Result) -> str:
    """Puts d300 before d1000."""
    return re.sub(r"\d+", lambda number: number[0].zfill(9), result.group)
