"""Which samples of several runs are about the same probe."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

from memsys.errors import InputError
from memsys.logs.folder import RunLog
from memsys.logs.manifest import Manifest
from memsys.logs.samples import Sample, Stage

Shared = dict[tuple[str, Stage], set[str]]
"""For each benchmark and stage, the ids of the samples that are in all the runs that have it."""

_OWN_FILE = "own/"
"""Only these data files may change. Other benchmarks keep gold where a fingerprint does not see it."""


def pair(runs: Mapping[str, RunLog]) -> tuple[dict[str, RunLog], Shared, list[str]]:
    """The runs, in which one id now means one probe; what they share; and the data files that changed."""
    edited = _edited_files({name: run.manifest for name, run in runs.items()})
    if edited:
        for name in (name for name, run in runs.items() if not any(s.fingerprint for s in run.samples)):
            raise InputError(
                f"Cannot pair {name}: it ran on different data ({edited[0]} differs), and the memsys that "
                "made it did not record enough to tell which probes are unchanged. Run it again."
            )
    aligned = _by_content(runs) if edited else dict(runs)
    return aligned, _shared_ids(aligned, edited), edited


def _edited_files(manifests: Mapping[str, Manifest]) -> list[str]:
    """The user's own files that differ. Any other difference in the data is refused."""
    edited = set()
    for (first, a), (second, b) in combinations(manifests.items(), 2):
        changed = [name for name, digest in a.data.items() if b.data.get(name, digest) != digest]
        edited |= {name.removeprefix(_OWN_FILE) for name in changed if name.startswith(_OWN_FILE)}
        reasons = [f"{name} differs" for name in changed if not name.startswith(_OWN_FILE)]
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
    return sorted(edited)


def _by_content(runs: Mapping[str, RunLog]) -> dict[str, RunLog]:
    """Ids are row numbers, which an edit shifts. Each probe takes its id and user from the latest run."""
    known: dict[tuple[str, str, int], tuple[str, str]] = {}
    aligned = {}
    for age, (name, run) in enumerate(reversed([*runs.items()])):
        contents, samples = _contents(run.samples), []
        for sample in run.samples:
            # The latest run may use an older probe's id for another probe.
            unique = f"{sample.id} in {name}" if age else sample.id
            key, user = known.setdefault(contents[sample.benchmark, sample.id], (unique, sample.user))
            samples.append(replace(sample, id=key, user=user))
        aligned[name] = RunLog(run.manifest, samples)
    return {name: aligned[name] for name in runs}


def _contents(samples: list[Sample]) -> dict[tuple[str, str], tuple[str, str, int]]:
    """By benchmark and id. The number tells the repeats of one probe apart."""
    repeats: Counter[tuple[str, str]] = Counter()
    contents = {}
    for (benchmark, key), content in {(s.benchmark, s.id): s.fingerprint or s.id for s in samples}.items():
        repeats[benchmark, content] += 1
        contents[benchmark, key] = benchmark, content, repeats[benchmark, content]
    return contents


def _shared_ids(runs: Mapping[str, RunLog], edited: list[str]) -> Shared:
    ids: dict[tuple[str, Stage], dict[str, set[str]]] = {}
    for name, run in runs.items():
        for sample in run.samples:
            ids.setdefault((sample.benchmark, sample.stage), {}).setdefault(name, set()).add(sample.id)
    shared = {part: set.intersection(*by_run.values()) for part, by_run in ids.items()}
    # An edit may leave one stage nothing in common, while the others can still be compared.
    usable = {part[0] for part, by_run in ids.items() if edited and len(by_run) > 1 and shared[part]}
    for (benchmark, stage), by_run in ids.items():
        if not shared[benchmark, stage] and benchmark not in usable:
            advice = (
                f"Every probe of {edited[0]}, or a chat before it, has changed."
                if edited
                else "Run them with the same --data, --split and --seed."
            )
            raise InputError(
                f"Cannot pair {' with '.join(by_run)}: they ran on different data, and share no sample of "
                f"{benchmark}. {advice}"
            )
    paired = {name for by_run in ids.values() if len(by_run) > 1 for name in by_run}
    if len(runs) > 1 and (alone := [name for name in runs if name not in paired]):
        raise InputError(
            f"Cannot pair {alone[0]}: it ran on different data. No other run has its benchmark and stage."
        )
    return shared
