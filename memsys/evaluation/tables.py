"""Lays results out as tables of plain text, for the terminal and the report alike."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memsys.evaluation.samples import Sample
from memsys.evaluation.statistics import Result, summarize


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    """The first cell of each row is the system."""


def score_tables(samples: Sequence[Sample], all_groups: bool = True) -> Iterator[Table]:
    """For each benchmark and stage: its metrics, then the groups of each metric or of only the first."""
    results = summarize(samples)
    for benchmark, stage in dict.fromkeys((result.benchmark, result.stage) for result in results):
        title = benchmark if benchmark.endswith(stage) else f"{benchmark}: {stage}"
        systems = list(dict.fromkeys(sample.system for sample in samples if sample.benchmark == benchmark))
        own = [result for result in results if (result.benchmark, result.stage) == (benchmark, stage)]
        yield _table(title, systems, {(r.system, r.metric): r for r in own if r.group == "all"})
        grouped = list(dict.fromkeys(result.metric for result in own if result.group != "all"))
        for metric in grouped if all_groups else grouped[:1]:
            sliced = sorted((r for r in own if r.metric == metric and r.group != "all"), key=_group_order)
            yield _table(f"{title}, {metric} by group", systems, {(r.system, r.group): r for r in sliced})


def cost_table(samples: Sequence[Sample]) -> Table:
    rows = []
    for system in dict.fromkeys(sample.system for sample in samples):
        own = [sample for sample in samples if sample.system == system]
        figures = [
            len(own),
            sum(sample.failure is not None for sample in own),
            sum(len(sample.failed_calls) for sample in own),
            sum(sample.prompt_tokens for sample in own),
            sum(sample.completion_tokens for sample in own),
            round(sum(sample.seconds for sample in own)),
        ]
        rows.append([system, *(f"{figure:,}" for figure in figures)])
    columns = ["system", "samples", "failed", "failed calls", "tokens in", "tokens out", "seconds"]
    return Table("cost and failures", columns, rows)


def incidents(samples: Sequence[Sample]) -> Iterator[str]:
    """A line for each system's counts, and one for each kind of failure with its first example."""
    for system in dict.fromkeys(sample.system for sample in samples):
        own = [sample for sample in samples if sample.system == system]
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
