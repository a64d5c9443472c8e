"""What a command prints when it is done."""

from pathlib import Path

from memsys.analysis.findings import Findings
from memsys.reporting.examples import examples
from memsys.reporting.tables import cost_table, diagnosis_table, difference_table, incidents, score_tables
from memsys.reporting.terminal import show
from memsys.reporting.verdicts import METHOD, verdicts


def show_run(findings: Findings, out: Path | None) -> None:
    """The verdicts come last, where the eye rests."""
    run = findings.run
    judges = {name: info.judge for name, info in run.manifest.benchmarks.items()}
    tables = [*score_tables(findings.results, judges, all_groups=False)]
    if run.manifest.kind == "comparison":
        tables += [difference_table(board) for board in findings.leaderboards if board.differences]
    show([*tables, cost_table(run.samples)], [*findings.notes, *incidents(run.samples), ""])
    for diagnosis in findings.diagnoses:
        show([diagnosis_table(diagnosis)])
        for heading, lines in examples(diagnosis, each=1):
            show([], [heading, *(f"  {line}" for line in lines), ""])
    for verdict in reversed(verdicts(findings)):
        show([], [f"{verdict.topic}: {verdict.heading}", *(f"  {line}" for line in verdict.details), ""])
    show([], [METHOD, *([f"Report: {out / 'report.html'}"] if out else [])])
