"""Finds where a run has regressed from a baseline run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from memsys.analysis.bootstrap import MIN_USERS
from memsys.analysis.differences import Difference, differences, values
from memsys.analysis.findings import headlines, stage_title
from memsys.analysis.gate import Cause, Gate, MetricChange, Problem, Rules
from memsys.analysis.power import TIE
from memsys.analysis.statistics import overall_mean, summarize
from memsys.errors import InputError, unknown_name
from memsys.logs.folder import RunLog
from memsys.logs.manifest import BenchmarkInfo, SystemInfo
from memsys.logs.samples import STAGES, Sample, by_system


class Gatekeeper:
    """Holds runs to a baseline one at a time, and collects the findings in `gate`."""

    def __init__(self, baseline: str, rules: Rules) -> None:
        self.gate = Gate(baseline, rules.max_drop, [], [], [])
        self._rules = rules
        self._widest = 0.0
        """The largest drop that any gated metric has room for."""

    def check(self, name: str, old: RunLog, new: RunLog) -> None:
        """An id must mean the same probe in both runs."""
        infos = new.manifest.benchmarks
        partners = {
            benchmark: _partners(_backends(info), _backends(infos.get(benchmark)))
            for benchmark, info in old.manifest.benchmarks.items()
        }
        if not any(partners.values()):
            raise InputError(
                f"The gate has no backends to pair: {self.gate.baseline} has {_listed(old)}, and {name} has "
                f"{_listed(new)}. Give them the same names, or run one backend in each."
            )
        gated = [s for s in old.samples if s.system in _backends(old.manifest.benchmarks[s.benchmark])]
        known = {score.metric for sample in gated for score in sample.scores}
        for metric in filter(None, [self._rules.metric, *self._rules.lower_is_better]):
            if metric not in known:
                raise unknown_name("metric of the baseline's backends", metric, known)
        found = len(self.gate.changes) + len(self.gate.problems)
        for benchmark, info in old.manifest.benchmarks.items():
            self._note_pairs(name, partners[benchmark], _backends(info), _backends(infos.get(benchmark)))
            lower = {*info.lower_is_better, *infos.get(benchmark, info).lower_is_better}
            info = info.model_copy(update={"lower_is_better": [*lower, *self._rules.lower_is_better]})
            for stage in STAGES:
                before, after = (
                    [s for s in samples if (s.benchmark, s.stage) == (benchmark, stage)]
                    for samples in (gated, new.samples)
                )
                if before:
                    self._check_stage(name, info, partners[benchmark], before, after)
        if len(self.gate.changes) + len(self.gate.problems) == found:
            raise InputError(
                f"The gate has nothing to compare: no backend of {self.gate.baseline} has a score."
            )
        if self.gate.changes and self._rules.max_drop > self._widest:
            raise InputError(
                f"--max-drop {self._rules.max_drop:g} is more than any gated metric can drop, which is "
                f"{self._widest:g}. It is in the metric's own units: five points of an accuracy are 0.05."
            )
        self._check_reach(name, gated)

    def _check_reach(self, run: str, gated: Sequence[Sample]) -> None:
        """A pass must not seem to cover what was never compared."""
        changes = [change for change in self.gate.changes if change.run == run]
        for metric in self._rules.lower_is_better:
            if all(change.metric != metric for change in changes):
                self._note(f"--lower-is-better {metric} has no effect on {run}: that metric is not gated.")
        if not self.gate.passed:
            return
        for system in by_system(gated):
            if all(change.baseline_system != system for change in changes):
                self._fail(
                    "unscored",
                    f"{system} cannot be gated: it has none of the gate's metrics in {self.gate.baseline}. "
                    "Choose one that it has with --metric, or leave it out of the baseline.",
                )

    def _note_pairs(
        self,
        run: str,
        partners: Mapping[str, str],
        old: Mapping[str, SystemInfo],
        new: Mapping[str, SystemInfo],
    ) -> None:
        for before, after in partners.items():
            if before != after:
                self._note(f"{after} in {run} is compared with {before} in {self.gate.baseline}.")
            for key, was in old[before].settings.items():
                if (now := new[after].settings.get(key, was)) != was:
                    self._note(f"{after} in {run}: the setting {key} was {was!r}, and is now {now!r}.")
        for added in (system for system in new if system not in partners.values()):
            self._note(f"{added} in {run} is not gated: the baseline does not have it.")

    def _check_stage(
        self, run: str, info: BenchmarkInfo, partners: Mapping[str, str], old: list[Sample], new: list[Sample]
    ) -> None:
        stage, title = old[0].stage, stage_title(old[0].benchmark, old[0].stage)
        if not new:
            self._fail("missing", f"{title} is in the baseline, and missing from {run}.")
            return
        shared = {sample.id for sample in old} & {sample.id for sample in new}
        played, pairs = by_system(new), []
        for system, before in by_system(old).items():
            if after := played.get(partners.get(system, "")):
                pairs.append(_Pair(f"{title}: {partners[system]} in {run}", before, after, shared))
                self._check_failures(pairs[-1])
            else:
                self._fail("missing", f"{title}: {system} is in the baseline, and missing from {run}.")
        overall = [result for result in summarize(old) if result.group == "all"]
        chosen = [result.metric for result in overall if result.metric == self._rules.metric][:1]
        metrics = headlines(chosen or info.headlines.get(stage, []), overall)
        for pair in (pair for pair in pairs if not any(map(pair.had, metrics))):
            lacking = " or ".join(metrics) or "score"
            self._note(f"{pair.title} is gated only on its failures: it has no {lacking} in the baseline.")
        for metric in metrics:
            scored = {pair.new[0].system: pair for pair in pairs if self._check_coverage(pair, metric)}
            if not scored:
                continue
            # The two runs use the same names, so the sides need names of their own here.
            renamed = [
                replace(sample, system=f"{side} {system}")
                for system, pair in scored.items()
                for side, samples in (("old", pair.old), ("new", pair.new))
                for sample in samples
            ]
            for found in differences(renamed, metric, [(f"new {one}", f"old {one}") for one in scored]):
                pair = scored[found.system.removeprefix("new ")]
                self._check_drop(run, pair, metric, found, metric in info.lower_is_better)

    def _check_failures(self, pair: "_Pair") -> None:
        old, new = ([s for s in samples if s.id in pair.shared] for samples in (pair.old, pair.new))
        before, after = ([s.failure for s in samples if s.failure] for samples in (old, new))
        if len(after) * len(old) > len(before) * len(new):  # Shares, since the number of seeds may differ.
            self._fail(
                "failures",
                f"{pair.title}: failures rose from {len(before):,} of {len(old):,} samples to "
                f"{len(after):,} of {len(new):,}. The first: {after[0][:300]}",
            )
        if others := sum(bool(s.failure) for s in pair.new if s.id not in pair.shared):
            self._note(f"{pair.title}: {others:,} samples failed that the baseline does not have.")
        calls_before, calls = (sum(len(s.failed_calls) for s in samples) for samples in (old, new))
        if calls > calls_before:
            self._note(f"{pair.title}: failed model calls rose from {calls_before:,} to {calls:,}.")

    def _check_coverage(self, pair: "_Pair", metric: str) -> bool:
        """Whether there is anything to compare. What is left out must not be a way to pass."""
        if not pair.had(metric):
            return False
        before, after, both = _ids(pair.old, metric), _ids(pair.new, metric), pair.compared(metric)
        if not before:
            self._fail("unscored", f"{pair.title}: {metric} cannot be gated, as the baseline has no score.")
        elif not after:
            self._fail("missing", f"{pair.title}: {metric} is in the baseline, and has no score now.")
        elif (lost := len(before & pair.shared) - len(after & pair.shared)) > 0:
            self._fail("unscored", f"{pair.title}: {lost:,} fewer probes have a score in {metric}.")
        elif 2 * len(both) < len(before):
            self._fail(
                "too few probes",
                f"{pair.title}: {metric} can be compared on only {len(both):,} of the baseline's "
                f"{len(before):,} probes. Run the same probes, or make a new baseline.",
            )
        return bool(both)

    def _check_drop(self, run: str, pair: "_Pair", metric: str, found: Difference, is_lower: bool) -> None:
        first, limit = pair.old[0], self._rules.max_drop
        old, new = (_mean(side, metric, pair.compared(metric)) for side in (pair.old, pair.new))
        change = MetricChange(
            run=run,
            benchmark=first.benchmark,
            stage=first.stage,
            metric=metric,
            system=pair.new[0].system,
            baseline_system=first.system,
            old=old,
            new=new,
            value=found.value,
            low=found.low,
            high=found.high,
            n=found.n,
            users=found.users,
            lower_is_better=is_lower,
            verdict=(found.reversed() if is_lower else found).outcome,
        )
        self.gate.changes.append(change)
        score = next(score for sample in pair.old for score in sample.scores if score.metric == metric)
        self._widest = max(self._widest, math.inf if score.top is None else score.top - score.bottom)
        if score.top is not None and limit >= score.top - score.bottom:
            self._note(
                f"{metric} runs from {score.bottom:g} to {score.top:g}, so no drop in it exceeds {limit:g}."
            )
        if change.drop <= limit + TIE:
            return
        moved = f"{pair.title}: {metric} {'rose' if is_lower else 'fell'} from {old:.3f} to {new:.3f}"
        if change.verdict == "worse":
            self._fail("drop", f"{moved}.")
        elif change.verdict == "too few users":
            self._fail(
                "too few users",
                f"{moved}. Too few users to tell whether that is chance: {found.users}, "
                f"and at least {MIN_USERS} are needed.",
            )
        else:
            self._note(
                f"{moved}, which passes because {found.users:,} users cannot distinguish it from chance."
            )

    def _fail(self, cause: Cause, message: str) -> None:
        self.gate.problems.append(Problem(cause, message))

    def _note(self, note: str) -> None:
        if note not in self.gate.notes:
            self.gate.notes.append(note)


@dataclass(frozen=True)
class _Pair:
    """One backend's samples of one stage, in both runs."""

    title: str
    old: list[Sample]
    new: list[Sample]
    shared: set[str]
    """The probes that both runs have."""

    def had(self, metric: str) -> bool:
        """A metric can be n/a for one backend, as those of evidence are if it cites no turns."""
        return any(score.metric == metric for sample in self.old for score in sample.scores)

    def compared(self, metric: str) -> set[str]:
        return _ids(self.old, metric) & _ids(self.new, metric)


def _ids(samples: Sequence[Sample], metric: str) -> set[str]:
    return {sample.id for sample in samples if values(sample, metric)}


def _mean(samples: Sequence[Sample], metric: str, ids: set[str]) -> float:
    return overall_mean((sample for sample in samples if sample.id in ids), metric)


def _backends(info: BenchmarkInfo | None) -> dict[str, SystemInfo]:
    return {name: one for name, one in info.systems.items() if one.role == "backend"} if info else {}


def _listed(run: RunLog) -> str:
    names = (name for info in run.manifest.benchmarks.values() for name in _backends(info))
    return ", ".join(dict.fromkeys(names)) or "no backend"


def _partners(old: Mapping[str, SystemInfo], new: Mapping[str, SystemInfo]) -> dict[str, str]:
    """For each backend of the baseline, the one that stands for it in the new run, if there is one."""
    if len(old) == len(new) == 1:
        return dict(zip(old, new, strict=True))
    partners = {name: name for name in old if name in new}
    # An experiment that gains a budget or a model puts these settings in its systems' names.
    for before in (name for name in old if name not in new):
        free = (name for name in new if name not in partners.values())
        if same := next((name for name in free if new[name] == old[before]), None):
            partners[before] = same
    return partners
