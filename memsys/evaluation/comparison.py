"""`memsys compare`: finished runs side by side, on the samples that they share."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from memsys.analysis.gate import Gate, Rules
from memsys.analysis.gatekeeper import Gatekeeper
from memsys.errors import InputError, unknown_name
from memsys.evaluation.pairing import Shared, pair
from memsys.logs.folder import RunFolder, RunLog
from memsys.logs.merging import COSTS_DIFFER, merge
from memsys.reporting.writing import write_reports


def compare(
    folders: Sequence[Path], metric: str | None = None, out: Path | None = None, rules: Rules | None = None
) -> tuple[RunLog, Gate | None]:
    """The folders go from old to new. With `rules`, the first is the baseline of a gate."""
    given = {name: RunFolder(folder).read() for name, folder in _named(folders).items()}
    for name in (name for name, run in given.items() if run.manifest.kind == "check"):
        raise InputError(
            f"{name} holds a check of a judge, and no run of memory systems. See its own report."
        )
    runs, shared, edited = pair(given)
    merged = merge({name: _scored_only_on(shared, run) for name, run in runs.items()}, newest_first=True)
    manifest = merged.manifest
    manifest.kind, manifest.settings = "comparison", {"runs": list(runs), "metric": metric}
    manifest.notes += [
        f"{file} has changed between the runs. They are compared on the probes that are unchanged, "
        "and not on those that were added, removed or edited."
        for file in edited
    ]
    for name, run in runs.items():
        if left := {s.id for s in run.samples if s.scores and s.id not in shared[s.benchmark, s.stage]}:
            manifest.notes.append(
                f"{len(left):,} samples of {name} are not scored: another run lacks them. {COSTS_DIFFER}"
            )
    if len(runs) > 1:
        manifest.notes.append(
            "A system that has the same settings, scores and token counts in several runs is one row, "
            "with the times of the newest of them."
        )
    if metric:
        _make_headline(metric, merged)
    gate = _gate(given, rules) if rules else None
    if out:
        folder = RunFolder(out)
        with folder.locked():
            folder.earlier("comparison")
            folder.replace(merged)
            write_reports(merged, out)
    return merged, gate


def _gate(runs: Mapping[str, RunLog], rules: Rules) -> Gate:
    """Each run is paired with the baseline alone, so that a third run takes no probes from them."""
    baseline, *others = runs
    if not others:
        raise InputError(f"{baseline} is its own baseline, so there is nothing to compare. Name a newer run.")
    keeper = Gatekeeper(baseline, rules)
    for name in others:
        paired, *_ = pair({baseline: runs[baseline], name: runs[name]})
        keeper.check(name, paired[baseline], paired[name])
    return keeper.gate


def _named(folders: Sequence[Path]) -> dict[str, Path]:
    """By the folder's own name, unless two have the same."""
    distinct = {folder.resolve(): folder for folder in folders}
    uses = Counter(place.name for place in distinct)
    named = {place.name if uses[place.name] == 1 else str(given): given for place, given in distinct.items()}
    # A folder's name need not be UTF-8, but a report must be.
    return {os.fsencode(name).decode(errors="backslashreplace"): given for name, given in named.items()}


def _scored_only_on(shared: Shared, run: RunLog) -> RunLog:
    """The other samples stay, without scores: they carry costs, and part of what was stored."""
    samples = [s if s.id in shared[s.benchmark, s.stage] else replace(s, scores=[]) for s in run.samples]
    return RunLog(run.manifest, samples)


def _make_headline(metric: str, run: RunLog) -> None:
    offered = {(s.benchmark, s.stage, score.metric) for s in run.samples for score in s.scores}
    if metric not in (names := {name for *_, name in offered}):
        raise unknown_name("metric", metric, names)
    for benchmark, stage, name in sorted(offered):
        if name == metric:
            run.manifest.benchmarks[benchmark].headlines[stage] = metric
