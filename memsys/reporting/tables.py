"""Lays findings out as tables of plain text, for the terminal and the reports alike."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memsys.analysis.diagnosis import Diagnosis
from memsys.analysis.findings import Standing, stage_title
from memsys.analysis.statistics import Result
from memsys.evaluation.samples import STAGES, Sample, Stage
from memsys.reporting.figures import gap, number, rate


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    """The first cell of each row names it."""


def score_tables(results: Sequence[Result], all_groups: bool = True) -> Iterator[Table]:
    for benchmark in dict.fromkeys(result.benchmark for result in results):
        for stage in STAGES:
            yield from stage_tables(results, benchmark, stage, all_groups=all_groups)


def stage_tables(
    results: Sequence[Result], benchmark: str, stage: Stage, all_groups: bool = True
) -> Iterator[Table]:
    """The stage's metrics, then the groups of each metric or of only the first."""
    if not (own := [result for result in results if (result.benchmark, result.stage) == (benchmark, stage)]):
        return
    title = stage_title(benchmark, stage)
    systems = list(dict.fromkeys(result.system for result in results if result.benchmark == benchmark))
    yield _table(title, systems, {(r.system, r.metric): r for r in own if r.group == "all"})
    grouped = list(dict.fromkeys(result.metric for result in own if result.group != "all"))
    for metric in grouped if all_groups else grouped[:1]:
        facets: dict[str, dict[tuple[str, str], Result]] = {}
        for result in sorted((r for r in own if r.metric == metric and r.group != "all"), key=_group_order):
            facet, _, group = result.group.rpartition(":")
            facets.setdefault(facet, {})[result.system, group] = result
        for facet in sorted(facets):
            yield _table(f"{title}, {metric} by {facet or 'group'}", systems, facets[facet])


def difference_table(standing: Standing) -> Table:
    rows = [
        [d.system, d.other, gap(d, standing.top), d.outcome, f"{d.n:,}", f"{d.users:,}"]
        for d in standing.differences
    ]
    columns = ["system", "minus", "difference", "verdict", "n", "users"]
    return Table(f"{standing.title}, paired differences in {standing.metric}", columns, rows)


def diagnosis_table(diagnosis: Diagnosis) -> Table:
    top = diagnosis.top
    rows = [
        [loss.stage, gap(loss.amount, top, signed=False), number(loss.score, top)]
        for loss in diagnosis.losses
    ]
    title = f"{diagnosis.benchmark}: where {diagnosis.system} loses {diagnosis.metric}"
    columns = ["stage", "loses", "score with gold up to here"]
    return Table(title, columns, [["as it is", "", number(diagnosis.score, top)], *rows])


def cost_table(samples: Sequence[Sample]) -> Table:
    rows = []
    for system, own in _by_system(samples).items():
        totals = [
            sum(sample.prompt_tokens for sample in own),
            sum(sample.completion_tokens for sample in own),
            round(sum(sample.seconds for sample in own)),
        ]
        failed = rate(sum(sample.failure is not None for sample in own), len(own))
        troubled = rate(sum(bool(sample.failed_calls) for sample in own), len(own))
        rows.append([system, f"{len(own):,}", failed, troubled, *(f"{total:,}" for total in totals)])
    columns = ["system", "samples", "failed", "with a failed call", "tokens in", "tokens out", "seconds"]
    return Table("cost and failures", columns, rows)


def incidents(samples: Sequence[Sample]) -> Iterator[str]:
    """A line for each system's counts, and one for each kind of failure with its first example."""
    for system, own in _by_system(samples).items():
        counts: Counter[str] = Counter()
        causes: dict[str, list[str]] = {}
        for sample in own:
            counts.update(sample.counts)
            for cause in filter(None, [sample.failure, *sample.failed_calls]):
                causes.setdefault(cause.partition(":")[0], []).append(cause)
        if counts:
            yield f"{system}: " + ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))
        for same in causes.values():
            yield f"{system}: {len(same)} failed like this: {same[0][:300]}"


def _by_system(samples: Sequence[Sample]) -> dict[str, list[Sample]]:
    by_system: dict[str, list[Sample]] = {}
    for sample in samples:
        by_system.setdefault(sample.system, []).append(sample)
    return by_system


def _table(title: str, systems: Sequence[str], cells: dict[tuple[str, str], Result]) -> Table:
    columns = list(dict.fromkeys(column for _, column in cells))
    rows = [[system, *(_cell(cells.get((system, column))) for column in columns)] for system in systems]
    sizes = sorted({result.n for result in cells.values()})
    size = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else sizes[0]
    return Table(f"{title} (n = {size})", ["system", *columns], rows)


def _cell(result: Result | None) -> str:
    if result is None:
        return "n/a"
    unscored = f"{result.unscored} unscored" if result.unscored else ""
    if result.value is None or result.high is None:
        return unscored
    digits = 1 if result.high > 1 else 2
    interval = f"[{result.low:.{digits}f}, {result.high:.{digits}f}]"
    return f"{result.value:.{digits + 1}f} {interval} {unscored}".strip()


def _group_order(result: Result) -> str:
    """Puts d300 before d1000."""
    return re.sub(r"\d+", lambda number: number[0].zfill(9), result.group)
