"""How much of the final score each stage loses: the gain from putting gold in its place."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from memsys.analysis.differences import Difference, differences, sample_value, top_of
from memsys.analysis.failures import MANY_FAILURES, failures
from memsys.analysis.statistics import summarize
from memsys.logs.judge_record import JudgeRecord
from memsys.logs.manifest import Ladder, Rung
from memsys.logs.samples import Sample, Stage

READER = "the reader"

_EXAMPLES = 3
_Key = tuple[str, int]  # A sample's id and seed.


@dataclass(frozen=True)
class Loss:
    stage: str
    """Such as `update`, or `extraction and update` where they cannot be told apart."""
    amount: Difference
    score: float
    """The score with gold up to and including this stage."""
    examples: list[tuple[Sample, Sample | None]]
    """Where it loses most: a sample without its gold and with it. The reader has no gold."""


@dataclass(frozen=True)
class Diagnosis:
    benchmark: str
    system: str
    metric: str
    score: float
    top: float
    losses: list[Loss]
    """The score and the losses add up to the top."""
    caveats: list[str]
    judge: JudgeRecord | None = None


def diagnose(
    ladder: Ladder, samples: Sequence[Sample], metric: str, gold_caveat: str = ""
) -> Diagnosis | None:
    """`samples` are one benchmark's, at the ladder's stage. None if no sample was scored on every rung."""
    rungs, caveats = _working_rungs(ladder, samples)
    systems = [ladder.system, *(rung.system for rung in rungs)]
    scored = [sample for sample in samples if sample_value(sample, metric) is not None]
    by_system = {system: {(s.id, s.seed): s for s in scored if s.system == system} for system in systems}
    ids = [key for key in by_system[ladder.system] if all(key in own for own in by_system.values())]
    if not ids:
        return None
    by_system = {system: {key: own[key] for key in ids} for system, own in by_system.items()}
    shared = [sample for own in by_system.values() for sample in own.values()]
    means = {r.system: r for r in summarize(shared) if (r.metric, r.group) == (metric, "all")}
    gains = differences(shared, metric, [(above, below) for below, above in pairwise(systems)])
    top = top_of(shared, metric)
    losses = [
        Loss(
            listed(rung.stages),
            gain,
            means[gain.system].value or 0.0,
            _examples(by_system[gain.other], by_system[gain.system], metric, top),
        )
        for rung, gain in zip(rungs, gains, strict=True)
    ]
    best = means[systems[-1]]
    if ladder.scored_at == "generation" or best.value != top:
        value, low, high = (top - (bound or 0.0) for bound in (best.value, best.high, best.low))
        rest = replace(gains[-1], system="", other=best.system, value=value)
        if rest.low is not None:
            rest = replace(rest, low=low, high=high)
        stage = READER if ladder.scored_at == "generation" else "the scorer, even on gold"
        losses.append(Loss(stage, rest, top, _examples(by_system[best.system], {}, metric, top)))
    score = means[ladder.system].value or 0.0
    caveats += filter(None, [gold_caveat])
    return Diagnosis(shared[0].benchmark, ladder.system, metric, score, top, losses, caveats)


def _working_rungs(ladder: Ladder, samples: Sequence[Sample]) -> tuple[list[Rung], list[str]]:
    """A rung that fails where the backend does not, such as in `load`, would shift blame to the next."""
    own = failures(samples, ladder.system)
    caveats = [own.described(ladder.system)] if own.count else []
    rungs: list[Rung] = []
    pending: list[Stage] = []
    for rung in ladder.rungs:
        pending += rung.stages
        failed = failures(samples, rung.system)
        if failed.share > own.share + MANY_FAILURES and rung is not ladder.rungs[-1]:
            caveats.append(f"{failed.described(rung.system)} Its stage is blamed together with the next.")
            continue
        caveats += [failed.described(rung.system)] if failed.count else []
        rungs.append(Rung(system=rung.system, stages=pending))
        pending = []
    return rungs, caveats


def listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]


def _examples(
    without: Mapping[_Key, Sample], with_gold: Mapping[_Key, Sample], metric: str, top: float
) -> list[tuple[Sample, Sample | None]]:
    """The largest gain of each of a few users."""

    def gain(sample: Sample) -> float:
        better = sample_value(with_gold[sample.id, sample.seed], metric) if with_gold else top
        return (better or 0.0) - (sample_value(sample, metric) or 0.0)

    by_user: dict[str, Sample] = {}
    for sample in sorted(without.values(), key=gain, reverse=True):
        if gain(sample) > 0:
            by_user.setdefault(sample.user, sample)
    return [
        (sample, with_gold.get((sample.id, sample.seed))) for sample in list(by_user.values())[:_EXAMPLES]
    ]
