"""Several runs as one, in which each system is named by the settings that set it apart."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from memsys.logs.folder import RunLog
from memsys.logs.manifest import BenchmarkInfo, Manifest, SystemInfo
from memsys.logs.samples import Sample, Stage

COSTS_DIFFER = (
    "Costs per sample are not comparable, because each run spreads the cost of reading over its own samples."
)


def merge(runs: Mapping[str, RunLog], pool_seeds: bool = False, newest_first: bool = False) -> RunLog:
    """The runs are by name, and on the same data. The result has no `kind` or `settings` of its own yet.

    With `pool_seeds`, a system's samples under another seed are repeats, and not those of another system.
    With `newest_first`, later runs' backends are listed first, so that their differences read new minus old,
    and a system that is the same in several runs has the samples, and so the times, of the latest.
    """
    manifests = [run.manifest for run in runs.values()]
    merged = Manifest(
        settings={},
        versions=_united([manifest.versions for manifest in manifests]),
        code=_united([manifest.code for manifest in manifests]),
        data=_united([manifest.data for manifest in manifests]),
        models=_united([manifest.models for manifest in manifests]),
        hardware="; ".join(dict.fromkeys(manifest.hardware for manifest in manifests)),
        notes=list(dict.fromkeys(note for manifest in manifests for note in manifest.notes)),
    )
    if len({manifest.code.get("memsys") for manifest in manifests}) > 1:
        merged.notes.append("The runs were made by different versions of memsys, whose scoring may differ.")
    for name, digests in merged.code.items():
        if name != "memsys" and ", " in digests:
            merged.notes.append(f"{name} is not the same in all of the runs.")
    samples: list[Sample] = []
    for benchmark in dict.fromkeys(name for manifest in manifests for name in manifest.benchmarks):
        infos = {
            n: run.manifest.benchmarks[benchmark]
            for n, run in runs.items()
            if benchmark in run.manifest.benchmarks
        }
        played = {name: [s for s in runs[name].samples if s.benchmark == benchmark] for name in infos}
        merged.benchmarks[benchmark], kept = _merge_benchmark(infos, played, pool_seeds, newest_first)
        samples += kept
    return RunLog(merged, samples)


def _merge_benchmark(
    infos: Mapping[str, BenchmarkInfo],
    played: Mapping[str, Sequence[Sample]],
    pool_seeds: bool,
    newest_first: bool,
) -> tuple[BenchmarkInfo, list[Sample]]:
    def place(run: str, sample: Sample) -> tuple[str, str, int]:
        return labels[run][sample.system], sample.id, sample.seed if pool_seeds else 0

    # Systems with one label become one, unless they differ in a score or in what it cost.
    labels = _labels(infos)
    first: dict[tuple[str, str, int], tuple[str, str, object]] = {}
    ambiguous = set()
    for run, samples in played.items():
        for sample in (sample for sample in samples if sample.scores):
            outcome = sample.scores, sample.prompt_tokens, sample.completion_tokens
            *source, earlier = first.setdefault(place(run, sample), (run, sample.system, outcome))
            if source != [run, sample.system] and earlier != outcome:
                ambiguous.add(labels[run][sample.system])
    for run, by_system in labels.items():
        by_system |= {
            system: f"{system} in {run}" for system, label in by_system.items() if label in ambiguous
        }

    merged = next(iter(infos.values())).model_copy(update={"systems": {}, "ablations": []}, deep=True)
    if judges := [info.judge for info in infos.values() if info.judge]:
        best_known = max(judges, key=lambda judge: sum(finding.size for finding in judge.checks.values()))
        caveats = {key: any(getattr(one, key) for one in judges) for key in ("is_reader", "outside_english")}
        merged.judge = best_known.model_copy(update=caveats)
    sources: dict[tuple[str, str, int], tuple[str, str]] = {}
    suppliers: dict[tuple[str, Stage], str] = {}
    for run in reversed([*played]) if newest_first else played:
        for sample in played[run]:
            supplier = suppliers.setdefault((labels[run][sample.system], sample.stage), run)
            # What only an older run has, and is not scored, would add nothing but that run's times.
            if sample.scores or supplier == run or not newest_first:
                sources.setdefault(place(run, sample), (run, sample.system))
    kept = []
    for run, info in infos.items():
        label = labels[run]
        merged.axes |= {axis: merged.axes.get(axis, {}) | values for axis, values in info.axes.items()}
        merged.metric_descriptions |= info.metric_descriptions
        merged.system_descriptions |= info.system_descriptions
        merged.lower_is_better = list(dict.fromkeys([*merged.lower_is_better, *info.lower_is_better]))
        renamed = info.renamed(label)
        if newest_first:
            backends = {name: one for name, one in renamed.systems.items() if one.role == "backend"}
            added = {name: one for name, one in backends.items() if name not in merged.systems}
            merged.systems = added | merged.systems
        merged.systems |= renamed.systems
        merged.ablations += [ablation for ablation in renamed.ablations if ablation not in merged.ablations]
        for sample in played[run]:
            if sources.get(place(run, sample)) == (run, sample.system):
                kept.append(replace(sample, system=label[sample.system]))
    return merged, kept


def _labels(infos: Mapping[str, BenchmarkInfo]) -> dict[str, dict[str, str]]:
    """For each run's systems, the name and the settings that are not the same everywhere."""
    seen: dict[str, set[str]] = {}
    for info in infos.values():
        for system_info in info.systems.values():
            for key, value in system_info.settings.items():
                seen.setdefault(key, set()).add(value)
    varied = [key for key, values in seen.items() if len(values) > 1]
    return {
        run: {system: _label(system_info, varied) for system, system_info in info.systems.items()}
        for run, info in infos.items()
    }


def _label(system_info: SystemInfo, varied: Sequence[str]) -> str:
    settings = {key: system_info.settings[key] for key in varied if system_info.settings.get(key)}
    parts = [
        value if key in ("model", "options", "dtype") else f"{key} {value}" for key, value in settings.items()
    ]
    name = system_info.name or system_info.spec
    return f"{name} [{', '.join(parts)}]" if parts else name


def _united(tables: Sequence[Mapping[str, str]]) -> dict[str, str]:
    keys = dict.fromkeys(key for table in tables for key in table)
    return {key: ", ".join(dict.fromkeys(table[key] for table in tables if key in table)) for key in keys}
