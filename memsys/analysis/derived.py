"""A run's results: the means of its scores, and the figures that its benchmarks derive from them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from memsys.analysis.differences import are_alike
from memsys.analysis.rankings import group_ranking, ranking_descriptions
from memsys.analysis.resampling import Figure
from memsys.analysis.statistics import Result, summarize
from memsys.analysis.trends import (
    sample_correlation,
    sample_correlation_descriptions,
    session_trend,
    trend_descriptions,
    user_correlation,
    user_correlation_descriptions,
)
from memsys.analysis.winrates import CONTROLLED, WIN_RATE_DESCRIPTIONS, extrapolation, win_rates
from memsys.logs.folder import RunLog
from memsys.logs.manifest import BenchmarkInfo, Derived
from memsys.logs.samples import Sample, by_system


def all_results(run: RunLog) -> list[Result]:
    results = {(r.benchmark, r.system, r.stage, r.metric, r.group): r for r in summarize(run.samples)}
    sources = {(r.benchmark, r.system, r.metric): r for r in results.values() if r.group == "all"}
    for benchmark, info in run.manifest.benchmarks.items():
        played = _played(run, benchmark) if info.derived else {}
        for derived in info.derived:
            for system in played:
                if source := sources.get((benchmark, system, derived.metric)):
                    for metric, group, value, low, high in _estimates(derived, info, system, played):
                        result = replace(source, metric=metric, group=group, value=value, low=low, high=high)
                        results[benchmark, system, source.stage, metric, group] = result
    return list(results.values())


def warnings(run: RunLog, results: Sequence[Result]) -> list[str]:
    found = [
        extrapolation(r.system, _played(run, r.benchmark)[r.system])
        for r in results
        if r.metric == CONTROLLED
    ]
    return list(filter(None, found))


def descriptions(derived: Derived) -> Mapping[str, str]:
    """A sentence for each metric that it gives."""
    if derived.axis:
        return trend_descriptions(derived.metric, derived.axis)
    if derived.kind == "user correlation":
        return user_correlation_descriptions(derived.metric, derived.other)
    if derived.kind == "sample correlation":
        return sample_correlation_descriptions(derived.metric, derived.other)
    if derived.kind == "group ranking":
        return ranking_descriptions(derived.metric, derived.other)
    return WIN_RATE_DESCRIPTIONS


def _estimates(
    derived: Derived, info: BenchmarkInfo, system: str, played: Mapping[str, Sequence[Sample]]
) -> Iterator[Figure]:
    samples, system_info = played[system], info.systems[system]
    if derived.axis:
        return session_trend(samples, derived.metric, info.axes.get(derived.axis, {}))
    if derived.kind == "user correlation":
        return user_correlation(samples, derived.metric, derived.other)
    if derived.kind == "sample correlation":
        return sample_correlation(samples, derived.metric, derived.other)
    if derived.kind == "group ranking":
        return group_ranking(samples, derived.metric, derived.other)
    if system_info.role == "anchor":
        return iter(())
    anchors = [
        played.get(name, [])
        for name, other in info.systems.items()
        if other.role == "anchor" and are_alike(system_info, other)
    ]
    return win_rates(samples, anchors, system_info.spec == info.reference)


def _played(run: RunLog, benchmark: str) -> dict[str, list[Sample]]:
    return by_system(sample for sample in run.samples if sample.benchmark == benchmark)
