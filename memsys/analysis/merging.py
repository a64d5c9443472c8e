"""Several runs as one, in which each system is named by the settings that set it apart."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from memsys.errors import InputError
from memsys.evaluation.folder import Run
from memsys.evaluation.manifest import Contest, Entrant, Ladder, Manifest, Rung
from memsys.evaluation.samples import Sample


def check_same_data(manifests: Mapping[str, Manifest]) -> None:
    for (first, a), (second, b) in combinations(manifests.items(), 2):
        reasons = [f"{name} differs" for name, digest in a.data.items() if b.data.get(name, digest) != digest]
        for name in sorted(a.benchmarks.keys() & b.benchmarks.keys()):
            ours, theirs = a.benchmarks[name], b.benchmarks[name]
            if ours.split != theirs.split:
                reasons.append(f"{name} has the splits {ours.split} and {theirs.split}")
            if ours.turn_cap != theirs.turn_cap:
                reasons.append(
                    f"{name} has --turn-cap {ours.turn_cap or 'off'} and {theirs.turn_cap or 'off'}"
                )
        if reasons:
            raise InputError(f"Cannot pair {first} with {second}: they ran on different data ({reasons[0]}).")


def merge(runs: Mapping[str, Run]) -> Run:
    """The runs are by name, and on the same data. The result has no `kind` or `settings` of its own yet."""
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
    samples: list[Sample] = []
    for benchmark in dict.fromkeys(name for manifest in manifests for name in manifest.benchmarks):
        entered = {name: run for name, run in runs.items() if benchmark in run.manifest.benchmarks}
        merged.benchmarks[benchmark], own = _merge_benchmark(benchmark, entered)
        samples += own
    return Run(merged, samples)


def _merge_benchmark(benchmark: str, runs: Mapping[str, Run]) -> tuple[Contest, list[Sample]]:
    labels = _labels(benchmark, runs)
    first = next(iter(runs.values())).manifest.benchmarks[benchmark]
    merged = first.model_copy(update={"systems": {}, "ladders": []}, deep=True)
    samples: dict[tuple[str, str], Sample] = {}
    for name, run in runs.items():
        contest, label = run.manifest.benchmarks[benchmark], labels[name]
        merged.systems |= {label[system]: entrant for system, entrant in contest.systems.items()}
        for ladder in contest.ladders:
            rungs = [Rung(system=label[rung.system], stages=rung.stages) for rung in ladder.rungs]
            renamed = Ladder(system=label[ladder.system], scored_at=ladder.scored_at, rungs=rungs)
            if renamed not in merged.ladders:
                merged.ladders.append(renamed)
        for sample in run.samples:
            if sample.benchmark == benchmark:
                system = label[sample.system]
                samples.setdefault((system, sample.id), replace(sample, system=system))
    return merged, list(samples.values())


def _labels(benchmark: str, runs: Mapping[str, Run]) -> dict[str, dict[str, str]]:
    """The new name of each run's systems. Those that scored the same under the same name become one."""
    entrants = {name: run.manifest.benchmarks[benchmark].systems for name, run in runs.items()}
    seen: dict[str, set[str]] = {}
    for systems in entrants.values():
        for entrant in systems.values():
            for key, value in entrant.settings.items():
                seen.setdefault(key, set()).add(value)
    varied = [key for key, values in seen.items() if len(values) > 1]
    labels = {
        name: {system: _label(entrant, varied) for system, entrant in systems.items()}
        for name, systems in entrants.items()
    }
    first_scores: dict[tuple[str, str], object] = {}
    ambiguous = set()
    for name, run in runs.items():
        for sample in run.samples:
            if sample.benchmark == benchmark and sample.scores:
                label = labels[name][sample.system]
                if first_scores.setdefault((label, sample.id), sample.scores) != sample.scores:
                    ambiguous.add(label)
    for name, own in labels.items():
        # A run that was itself merged may already have told apart systems with the same settings.
        own |= {system: f"{system} in {name}" for system, label in own.items() if label in ambiguous}
    return labels


def _label(entrant: Entrant, varied: Sequence[str]) -> str:
    settings = {key: entrant.settings[key] for key in varied if entrant.settings.get(key)}
    parts = [
        value if key in ("model", "options", "dtype") else f"{key} {value}" for key, value in settings.items()
    ]
    return f"{entrant.spec} [{', '.join(parts)}]" if parts else entrant.spec


def _united(tables: Sequence[Mapping[str, str]]) -> dict[str, str]:
    keys = dict.fromkeys(key for table in tables for key in table)
    return {key: ", ".join(dict.fromkeys(table[key] for table in tables if key in table)) for key in keys}
