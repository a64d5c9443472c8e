"""What `memsys compare` prints beyond a run's summary: the gate, and JSON."""

import json
from dataclasses import asdict

from memsys.analysis.findings import stage_title
from memsys.analysis.gate import Gate, MetricChange
from memsys.reporting.figures import bound
from memsys.reporting.run import Run
from memsys.reporting.tables import Table
from memsys.reporting.terminal import show
from memsys.reporting.writing import summary_json


def show_gate(gate: Gate) -> None:
    columns = ["system", "stage", "metric", "old", "new", "new minus old", "verdict", "n", "users"]
    table = Table(f"Against the baseline {gate.baseline}", columns, [*map(_row, gate.changes)])
    show([table] if gate.changes else [], [*gate.notes, repr(gate)])


def _row(change: MetricChange) -> list[str]:
    interval = (
        "" if change.low is None or change.high is None else f" [{bound(change.low)}, {bound(change.high)}]"
    )
    return [
        f"{change.system} in {change.run}",
        stage_title(change.benchmark, change.stage),
        f"{change.metric} (lower is better)" if change.lower_is_better else change.metric,
        f"{change.old:z.3f}",
        f"{change.new:z.3f}",
        f"{change.value:+z.3f}{interval}",
        change.verdict,
        f"{change.n:,}",
        f"{change.users:,}",
    ]


def comparison_json(run: Run) -> str:
    """`summary.json`, with further keys."""
    judges = {name: info.judge for name, info in run.findings.run.manifest.benchmarks.items()}
    added = {
        "differences": [asdict(difference) for difference in run.differences],
        "verdicts": [{"topic": v.topic, "heading": v.heading, "details": v.details} for v in run.verdicts],
        "costs": [asdict(cost) for cost in run.costs],
        "notes": run.notes,
        "gate": None if run.gate is None else {"passed": run.gate.passed, **asdict(run.gate)},
    }
    return json.dumps(json.loads(summary_json(run.results, judges)) | added, indent=1)
