"""What a command prints when it is done."""

from dataclasses import replace
from pathlib import Path

from memsys.analysis.findings import Findings, stage_title
from memsys.reporting import trust
from memsys.reporting.examples import examples
from memsys.reporting.glossary import glossary
from memsys.reporting.overview import overview_table
from memsys.reporting.tables import (
    NOT_SCORED,
    cost_table,
    diagnosis_table,
    difference_table,
    failure_notes,
    footnote,
    incidents,
    score_tables,
    work_tables,
)
from memsys.reporting.terminal import screen_width, show
from memsys.reporting.verdicts import METHOD, blame, stage_verdicts, verdicts, weak_groups


def show_run(findings: Findings, out: Path | None, verbose: bool = False) -> None:
    if verbose:
        _show_everything(findings)
    else:
        _show_overview(findings)
    show_report_path(out)


def show_report_path(out: Path | None) -> None:
    if out:
        show([], [f"Report: {out / 'report.html'}"])


def _show_overview(findings: Findings) -> None:
    """Each stage's verdict and table, and then what a reader of those must not miss."""
    for part in reversed(findings.parts):
        headings = [f"{verdict.topic}: {verdict.heading}" for verdict in stage_verdicts(findings, *part)]
        show([], headings or [stage_title(*part)])
        show([overview_table(findings, *part, screen_width())], ruled=False)
        if weak := [line for one in findings.leaderboards_of(*part) for line in weak_groups(findings, one)]:
            show([], [*weak, ""])
    for diagnosis in findings.diagnoses:
        show([], str(blame(diagnosis)).splitlines())
        show([replace(diagnosis_table(diagnosis), title="", note="")], ruled=False)
    show([], [*findings.notes, *failure_notes(findings.run.samples)])
    for judge in findings.judges:
        show([], [footnote(judge)])
        if findings.run.manifest.kind == "check" or judge.is_reader:
            show([], (f"  {line}" for line in trust.details(judge)))
    if any(result.unscored for result in findings.results):
        show([], [NOT_SCORED])
    show([], ["Brackets hold 95% intervals. --verbose explains each metric and row, with costs."])


def _show_everything(findings: Findings) -> None:
    """The verdicts come last, where the eye rests."""
    run = findings.run
    judges = {name: info.judge for name, info in run.manifest.benchmarks.items()}
    tables = [*score_tables(findings.results, judges, all_groups=False)]
    if run.manifest.kind == "comparison":
        tables += [difference_table(board) for board in findings.leaderboards if board.differences]
    tables += work_tables(run.samples)
    for title, lines in glossary(findings):
        show([], [title, *(f"  {line}" for line in lines), ""])
    show([*tables, cost_table(run.samples)], [*findings.notes, *incidents(run.samples), ""])
    for diagnosis in findings.diagnoses:
        show([diagnosis_table(diagnosis)])
        for heading, lines in examples(diagnosis, each=1):
            show([], [heading, *(f"  {line}" for line in lines), ""])
    for verdict in reversed(verdicts(findings)):
        show([], [*str(verdict).splitlines(), ""])
    show([], [METHOD])
