"""`memsys check-judge`: the judge on items whose right verdict is known."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from memsys.analysis.derived import all_results
from memsys.environment import Environment
from memsys.errors import InputError
from memsys.io.selection import Selection
from memsys.judges.active import ActiveJudge, open_judge
from memsys.judges.checks.check import Check, CheckItem
from memsys.judges.records import remember
from memsys.logs.folder import RunFolder, RunLog
from memsys.logs.judge_record import CheckResult, Measurement
from memsys.logs.manifest import BenchmarkInfo, Manifest, SystemInfo
from memsys.logs.provenance import source_hash, versions
from memsys.logs.samples import Sample, Score, checked_scores, unscored
from memsys.models import sampling
from memsys.models.hardware import hardware
from memsys.records import stable_id
from memsys.reporting.writing import write_reports
from memsys.runtime import registry
from memsys.runtime.progress import progress
from memsys.runtime.scheduler import interleave
from memsys.runtime.timeouts import attempt
from memsys.runtime.usage import Usage, metering

CHECKS = ("llmbar", "planted")


def check_judge(specs: Sequence[str], selection: Selection, environment: Environment, out: Path) -> RunLog:
    """An interrupted check resumes from the cached model calls."""
    checks: dict[str, Check] = {
        registry.parse(spec)[0].lower(): environment.build("check", spec, selection) for spec in specs
    }
    if len(checks) < len(set(specs)):
        raise InputError("A check can be named once. For other options, run it again with another --out.")
    active = open_judge(environment, [name for name, check in checks.items() if not check.only_answers])
    record = active.record
    manifest = _manifest(specs, checks, selection, environment, active)
    folder = RunFolder(out)
    with folder.locked():
        if earlier := folder.earlier("check"):
            earlier.refuse_unless_same(manifest, out)
        folder.write_manifest(manifest)
        environment.runtime.announce(active.environment.model_names)
        name = record.model
        jobs = [
            partial(_samples, active, name, key, c, item) for key, c in checks.items() for item in c.items
        ]
        done: dict[tuple[str, str], list[Sample]] = {}
        with progress(len(jobs), "judged") as advance:
            for samples in interleave(jobs, environment.runtime.batch_size):
                done[samples[0].benchmark, samples[0].id] = samples
                advance()
        keys = [(f"judge/{key}", item.id) for key, check in checks.items() for item in check.items]
        run = RunLog(manifest, [sample for key in keys for sample in done[key]])
        findings = _findings(run, checks, name)
        remember(record, findings)
        for info in manifest.benchmarks.values():
            info.judge = record.model_copy(update={"checks": findings})
        folder.replace(run)
        write_reports(run, out)
    return run


def _manifest(
    specs: Sequence[str],
    checks: Mapping[str, Check],
    selection: Selection,
    environment: Environment,
    active: ActiveJudge,
) -> Manifest:
    runtime, name = environment.runtime, active.record.model
    infos = {}
    for key, check in checks.items():
        systems = {
            shortcut: SystemInfo(spec=shortcut, role="shortcut") for shortcut in check.items[0].shortcuts
        }
        infos[f"judge/{key}"] = BenchmarkInfo(
            systems={name: SystemInfo(spec=name, role="backend")} | systems,
            headlines={"generation": check.headline},
            axes={},
            derived=list(check.derived),
            metric_descriptions=dict(check.metric_descriptions),
            system_descriptions={name: "The judge under test.", **check.shortcut_descriptions},
            lower_is_better=list(check.lower_is_better),
        )
    settings = {"judge": name, "checks": list(specs), "device": runtime.device, "dtype": runtime.dtype}
    return Manifest(
        kind="check",
        settings=settings | {"split": selection.split, "limit": selection.limit, "seed": selection.seed},
        versions=versions(),
        code={"memsys": source_hash()} | environment.parts.code() | active.environment.parts.code(),
        data={key: digest for check in checks.values() for key, digest in check.data.items()},
        models={key: files.revision for key, files in runtime.models.items()},
        hardware=hardware(runtime.device),
        notes=[note for check in checks.values() for note in check.notes],
        benchmarks=infos,
    )


def _samples(active: ActiveJudge, name: str, key: str, check: Check, item: CheckItem) -> list[Sample]:
    def ask() -> tuple[list[Score], str]:
        scores, verdict = check.judge(active.judge, item)
        return checked_scores(scores), verdict

    with metering(Usage()) as usage, sampling.scope(item.id):
        outcome = attempt(active.environment.parts.guard_of("judge"), ask)
    scores, verdict = (unscored(outcome, usage), "") if isinstance(outcome, Exception) else outcome
    blank = Sample(f"judge/{key}", name, item.id, item.group, "generation", [], 0, 0, 0.0, None)
    blank = replace(blank, query=item.shown, expected=item.expected)
    judged = replace(
        blank,
        scores=scores,
        answer=verdict,
        prompt_tokens=usage.prompt_tokens,
        completion_tokens=usage.completion_tokens,
        seconds=round(usage.seconds, 4),
        judge_failures=usage.failed_calls,
    )
    return [
        judged,
        *(replace(blank, system=system, scores=given) for system, given in item.shortcuts.items()),
    ]


def _findings(run: RunLog, checks: Mapping[str, Check], name: str) -> dict[str, CheckResult]:
    findings = {
        key: CheckResult(data=check.subject, source=stable_id(check.data), figures={})
        for key, check in checks.items()
    }
    for r in all_results(run):
        if (r.system, r.group) == (name, "all") and r.value is not None and r.low is not None:
            figure = Measurement(value=r.value, low=r.low, high=r.high or 0.0, n=r.n, unscored=r.unscored)
            findings[r.benchmark.removeprefix("judge/")].figures[r.metric] = figure
    return findings
