"""How far one system is ahead of another, on the samples that both were scored on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean
from typing import ClassVar, Literal, get_args

from memsys.analysis.bootstrap import simultaneous
from memsys.analysis.power import users_needed
from memsys.analysis.statistics import Observation
from memsys.logs.manifest import SystemInfo
from memsys.logs.samples import Sample, SystemRole

Outcome = Literal["better", "worse", "not distinguishable", "too few users"]


@dataclass(frozen=True)
class Difference:
    """`system` minus `other`."""

    system: str
    other: str
    value: float
    low: float | None
    high: float | None
    n: int
    users: int
    users_needed: int | None = None
    """About how many in all would settle it, if it is not distinguishable and no tie."""
    _direction: ClassVar[int] = 1

    @property
    def advantage(self) -> float:
        """Positive if `system` has the better score."""
        return self._direction * self.value

    @property
    def outcome(self) -> Outcome:
        if self.low is None or self.high is None:
            return "too few users"
        least, most = sorted(self._direction * bound for bound in (self.low, self.high))
        return "better" if least > 0 else "worse" if most < 0 else "not distinguishable"

    def reversed(self) -> "Difference":
        low, high = (None if bound is None else -bound for bound in (self.high, self.low))
        return replace(self, system=self.other, other=self.system, value=-self.value, low=low, high=high)


class ErrorDifference(Difference):
    """In a metric in which lower is better."""

    _direction = -1


def values(sample: Sample, metric: str) -> dict[str, list[float]]:
    """By stratum: `all`, or the groups of a metric that is their mean."""
    found: dict[str, list[float]] = {}
    for score in sample.scores:
        if score.metric == metric and score.value is not None:
            found.setdefault(score.group, []).append(score.value)
    return {"all": found["all"]} if "all" in found else found


def sample_value(sample: Sample, metric: str) -> float | None:
    strata = values(sample, metric).values()
    return fmean(map(fmean, strata)) if strata else None


def scale_of(samples: Iterable[Sample], metric: str) -> tuple[float, float]:
    """The lowest and the highest value: the possible ones or, for a measure without bounds, those seen."""
    seen = [0.0, 1.0]
    for score in (score for sample in samples for score in sample.scores if score.metric == metric):
        if score.top is not None:
            return score.bottom, score.top
        seen.append(score.value or 0.0)
    return min(seen), max(seen)


def differences(samples: Sequence[Sample], metric: str, pairs: Iterable[tuple[str, str]]) -> list[Difference]:
    """The intervals of all pairs hold at once. A pair with no shared sample is left out."""
    # A question that recurs under several seeds is one observation, so that repeats narrow nothing.
    scored: dict[str, dict[tuple[str, str], tuple[str, int, list[float]]]] = {}
    for sample in samples:
        for stratum, observed in values(sample, metric).items():
            entries = scored.setdefault(sample.system, {})
            entries.setdefault((sample.id, stratum), (sample.user, len(observed), []))[2].extend(observed)
    paired = []
    for system, other in pairs:
        strata: dict[str, list[Observation]] = {}
        ids = set()
        theirs = scored.get(other, {})
        for key, (user, items, observed) in scored.get(system, {}).items():
            if key in theirs:
                ids.add(key[0])
                strata.setdefault(key[1], []).extend(
                    [(user, fmean(observed) - fmean(theirs[key][2]))] * items
                )
        if ids:
            paired.append((system, other, len(ids), list(strata.values())))
    bottom, top = scale_of(samples, metric)
    estimates = simultaneous([strata for *_, strata in paired], top - bottom)
    return [
        Difference(
            system,
            other,
            found.value,
            found.low,
            found.high,
            n,
            found.users,
            users_needed(found, len(paired)),
        )
        for (system, other, n, _), found in zip(paired, estimates, strict=True)
    ]


def pairs_to_test(systems: Mapping[str, SystemInfo]) -> list[tuple[str, str]]:
    """The pairs worth a test. Every needless one would widen the intervals of the others."""
    ranked = sorted(systems, key=lambda name: get_args(SystemRole).index(systems[name].role))
    return [(a, b) for a, b in combinations(ranked, 2) if _is_worth_testing(systems[a], systems[b])]


def _is_worth_testing(first: SystemInfo, second: SystemInfo) -> bool:
    if first.role == second.role:
        return first.role == "backend"
    if second.role in ("leak", "ablation", "anchor"):
        return False
    return first.role in ("backend", "reference") and are_alike(first, second)


def are_alike(system: SystemInfo, control: SystemInfo) -> bool:
    """A control speaks only for the reader and the budget that it ran with."""
    return all(system.settings.get(key, value) == value for key, value in control.settings.items())
