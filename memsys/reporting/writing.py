"""Writes everything in a run folder that derives from its samples."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from memsys.analysis.costs import work_costs
from memsys.analysis.findings import PairedDifference, analyse
from memsys.analysis.statistics import Result
from memsys.io.files import write_atomically
from memsys.logs.folder import RunLog
from memsys.logs.judge_record import JudgeRecord
from memsys.logs.printable import printable
from memsys.reporting import trust
from memsys.reporting.html import html_report
from memsys.reporting.markdown import markdown_report

SUMMARY_FORMAT = 1

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_reports(run: RunLog, out: Path) -> None:
    findings = analyse(run)
    differences = [
        _difference_row(one, board.judge) for board in findings.leaderboards for one in board.paired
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
            **_judge_column(d.judge),
        }
        for d in findings.diagnoses
        for loss in d.losses
    ]
    results = [
        asdict(r) | _judge_column(findings.judge(r.benchmark) if r.judged else None) for r in findings.results
    ]
    _write_csv(out / "results.csv", results)
    _write_csv(out / "differences.csv", differences)
    _write_csv(out / "diagnosis.csv", losses)
    _write_csv(out / "costs.csv", list(map(asdict, work_costs(run.samples))))
    write_atomically(out / "report.md", markdown_report(findings))
    write_atomically(out / "report.html", html_report(findings))
    # Last, because it marks the run as finished.
    judges = {name: info.judge for name, info in run.manifest.benchmarks.items()}
    write_atomically(out / "summary.json", summary_json(findings.results, judges) + "\n")


def summary_json(results: Sequence[Result], judges: Mapping[str, JudgeRecord | None]) -> str:
    """`judges` are by benchmark. They get a key of their own, because the fields of a result are fixed."""
    described = {
        benchmark: {
            "metrics": list(
                dict.fromkeys(r.metric for r in results if r.benchmark == benchmark and r.judged)
            ),
            "trust": trust.caption(judge),
            **judge.model_dump(),
        }
        for benchmark, judge in judges.items()
        if judge
    }
    rows = [{k: v for k, v in asdict(one).items() if k != "judged"} for one in results]
    summary = {"format": SUMMARY_FORMAT, "results": rows}
    return json.dumps(summary | ({"judges": described} if described else {}), indent=1)


def _difference_row(difference: PairedDifference, judge: JudgeRecord | None) -> dict[str, object]:
    """`users_needed` comes after `judge`, so that the released columns keep their places."""
    row = asdict(difference) | _judge_column(judge)
    row["users_needed"] = row.pop("users_needed")
    return row


def _judge_column(judge: JudgeRecord | None) -> dict[str, str]:
    return {"judge": trust.caption(judge) if judge else ""}


def _write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    if not rows:
        path.unlink(missing_ok=True)
        return
    write_rows(path, [list(rows[0]), *(row.values() for row in rows)])


def write_rows(path: Path, rows: Iterable[Iterable[object]]) -> None:
    """As CSV."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    write_atomically(path, text.getvalue())


def _inert(cell: object) -> object:
    """A terminal would obey escape codes, and a spreadsheet would run a formula."""
    if not isinstance(cell, str):
        return cell
    return printable(f"'{cell}" if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell)
