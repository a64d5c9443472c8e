"""`memsys compare`: finished runs side by side, on the samples that they share."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from memsys.errors import InputError, unknown_name
from memsys.logs.folder import RunFolder, RunLog
from memsys.logs.manifest import Manifest
from memsys.logs.merging import merge
from memsys.logs.samples import Stage
from memsys.reporting.writing import write_reports


def compare(folders: Sequence[Path], metric: str | None = None, out: Path | None = None) -> RunLog:
    runs = {name: RunFolder(folder).read() for name, folder in _named(folders).items()}
    for name in (name for name, run in runs.items() if run.manifest.kind == "check"):
        raise InputError(
            f"{name} holds a check of a judge, and no run of memory systems. See its own report."
        )
    _check_same_data({name: run.manifest for name, run in runs.items()})
    shared = _shared_ids(runs)
    merged = merge({name: _scored_only_on(shared, run) for name, run in runs.items()})
    manifest = merged.manifest
    manifest.kind, manifest.settings = "comparison", {"runs": list(runs), "metric": metric}
    for name, run in runs.items():
        if left := {s.id for s in run.samples if s.scores and s.id not in shared[s.benchmark, s.stage]}:
            manifest.notes.append(
                f"{len(left):,} samples of {name} are not scored: another run lacks them. Costs per sample "
                "are not comparable, because each run spreads the cost of reading over its own samples."
            )
    if len(runs) > 1:
        manifest.notes.append(
            "A system that has the same settings, scores and token counts in several runs is one row."
        )
    if metric:
        _make_headline(metric, merged)
    if out:
        folder = RunFolder(out)
        with folder.locked():
            folder.earlier("comparison")
            folder.replace(merged)
            write_reports(merged, out)
    return merged


def _named(folders: Sequence[Path]) -> dict[str, Path]:
    """By the folder's own name, unless two have the same."""
    distinct = {folder.resolve(): folder for folder in folders}
    uses = Counter(place.name for place in distinct)
    return {place.name if uses[place.name] == 1 else str(given): given for place, given in distinct.items()}


def _check_same_data(manifests: Mapping[str, Manifest]) -> None:
    for (first, a), (second, b) in combinations(manifests.items(), 2):
        reasons = [f"{name} differs" for name, digest in a.data.items() if b.data.get(name, digest) != digest]
        for name in sorted(a.benchmarks.keys() & b.benchmarks.keys()):
            ours, theirs = a.benchmarks[name], b.benchmarks[name]
            if ours.judge and theirs.judge and ours.judge.identity != theirs.judge.identity:
                raise InputError(
                    f"Cannot pair {first} with {second}: {name} was judged by {ours.judge.model} and by "
                    f"{theirs.judge.model}, or by one model in two set-ups. "
                    "Give both the same judge with `memsys judge`."
                )
            if ours.split != theirs.split:
                reasons.append(f"{name} has the splits {ours.split} and {theirs.split}")
            if ours.turn_cap != theirs.turn_cap:
                reasons.append(
                    f"{name} has --turn-cap {ours.turn_cap or 'off'} and {theirs.turn_cap or 'off'}"
                )
        if reasons:
            raise InputError(f"Cannot pair {first} with {second}: they ran on different data ({reasons[0]}).")


def _shared_ids(runs: Mapping[str, RunLog]) -> dict[tuple[str, Stage], set[str]]:
    """For each benchmark and stage, the samples that are in all the runs that have it."""
    ids: dict[tuple[str, Stage], dict[str, set[str]]] = {}
    for name, run in runs.items():
        for sample in run.samples:
            ids.setdefault((sample.benchmark, sample.stage), {}).setdefault(name, set()).add(sample.id)
    shared = {part: set.intersection(*by_run.values()) for part, by_run in ids.items()}
    for (benchmark, stage), by_run in ids.items():
        if not shared[benchmark, stage]:
            raise InputError(
                f"Cannot pair {' with '.join(by_run)}: they ran on different data, and share no sample of "
                f"{benchmark}. Run them with the same --data, --split and --seed."
            )
    paired = {name for by_run in ids.values() if len(by_run) > 1 for name in by_run}
    if len(runs) > 1 and (alone := [name for name in runs if name not in paired]):
        raise InputError(
            f"Cannot pair {alone[0]}: it ran on different data. No other run has its benchmark and stage."
        )
    return shared


def _scored_only_on(shared: Mapping[tuple[str, Stage], set[str]], run: RunLog) -> RunLog:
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
