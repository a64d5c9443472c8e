"""Whether a run's log still holds each of its samples, once."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from memsys.io.files import read_json
from memsys.logs.manifest import Manifest
from memsys.logs.samples import Sample


class _Result(BaseModel):
    benchmark: str
    system: str
    metric: str
    group: str
    n: int
    unscored: int


class _Summary(BaseModel):
    results: list[_Result]


def fault_in(samples: Sequence[Sample], manifest: Manifest, summary: Path) -> str | None:
    entered = {(name, system) for name, info in manifest.benchmarks.items() for system in info.systems}
    if not samples or not entered.issuperset(sample.key[:2] for sample in samples):
        return "does not hold the samples of the manifest beside it"
    if manifest.samples not in (None, len(samples)):
        return f"has {len(samples):,} samples, but was written with {manifest.samples:,}"
    # A check's items need not have ids of their own.
    if manifest.kind != "check" and len({(sample.key, sample.seed) for sample in samples}) < len(samples):
        return "holds a sample twice"
    if manifest.samples is None and summary.is_file():
        return _short_of(read_json(summary, _Summary), samples, manifest)
    return None


def _short_of(summary: _Summary, samples: Sequence[Sample], manifest: Manifest) -> str | None:
    """For a manifest that does not count the samples. The summary counts those that have a score."""
    counted: Counter[tuple[str, str, str]] = Counter()
    for result in summary.results:
        if result.group == "all":
            counted[result.benchmark, result.system, result.metric] += result.n + result.unscored
    scored = {(sample.key, score.metric) for sample in samples for score in sample.scores}
    held = Counter((benchmark, system, metric) for (benchmark, system, _), metric in scored)
    played = Counter(sample.key[:2] for sample in samples)
    with_derived = {name for name, info in manifest.benchmarks.items() if info.derived}
    for (benchmark, system, metric), count in counted.items():
        found = held[benchmark, system, metric]
        if not found and benchmark in with_derived:  # A figure such as a trend is in no sample.
            found = played[benchmark, system]
        if found < count:
            return f"has {found:,} samples of {system} with {metric}, but summary.json counts {count:,}"
    return None
