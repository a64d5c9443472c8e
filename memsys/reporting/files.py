"""Writes everything in a run folder that derives from its samples."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from memsys.analysis.findings import analyse
from memsys.analysis.statistics import summary_document
from memsys.evaluation.folder import Run
from memsys.files import write_atomically
from memsys.reporting.html import html_report
from memsys.reporting.markdown import markdown_report

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_reports(run: Run, out: Path) -> None:
    findings = analyse(run)
    differences = [
        {"benchmark": s.benchmark, "stage": s.stage, "metric": s.metric, **asdict(d), "verdict": d.outcome}
        for s in findings.standings
        for d in s.differences
    ]
    losses = [
        {
            "benchmark": d.benchmark,
            "system": d.system,
            "metric": d.metric,
            "score": d.score,
            "stage": loss.stage,
            "loss": loss.amount.value,
            "low": loss.amount.low,
            "high": loss.amount.high,
            "n": loss.amount.n,
        }
        for d in findings.diagnoses
        for loss in d.losses
    ]
    _write_csv(out / "results.csv", [asdict(result) for result in findings.results])
    _write_csv(out / "differences.csv", differences)
    _write_csv(out / "diagnosis.csv", losses)
    write_atomically(out / "report.md", markdown_report(findings))
    write_atomically(out / "report.html", html_report(findings))
    # Last, because it marks the run as finished.
    write_atomically(out / "summary.json", json.dumps(summary_document(findings.results), indent=1) + "\n")


def _write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    if not rows:
        path.unlink(missing_ok=True)
        return
    text = io.StringIO()
    csv.writer(text).writerows([list(rows[0]), *(map(_inert, row.values()) for row in rows)])
    write_atomically(path, text.getvalue())


def _inert(cell: object) -> object:
    """A spreadsheet would run such a text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell
