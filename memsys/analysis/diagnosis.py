"""How much of the final score each stage loses: the gain from putting gold in its place."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from memsys.analysis.differences import Difference, differences, sample_value, scale_of
from memsys.analysis.failures import MANY_FAILURES, failures
from memsys.analysis.loss_examples import Candidate, Example, clear_examples
from memsys.analysis.statistics import summarize
from memsys.logs.judge_record import JudgeRecord
from memsys.logs.manifest import AblationStep, GoldAblation
from memsys.logs.samples import Sample, Stage

READER = "the reader"

_Key = tuple[str, int]  # A sample's id and seed.


@dataclass(frozen=True)
class Loss:
    stage: str
    """Such as `update`, or `extraction and update` where they cannot be told apart."""
    amount: Difference
    score: float
    """The score with gold up to and including this stage."""
    examples: list[Example]
    """Of the samples in which the log shows this stage's fault, those that lose most."""

    @property
    def where(self) -> str:
        return f"{'by' if self.stage == READER else 'at'} {self.stage}"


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
    ablation: GoldAblation, all_stages: Sequence[Sample], metric: str, gold_caveat: str = ""
) -> Diagnosis | None:
    """`all_stages` are one benchmark's samples. None if no sample was scored in every step."""
    samples = [sample for sample in all_stages if sample.stage == ablation.scored_at]
    steps, caveats = _working_steps(ablation, samples)
    systems = [ablation.system, *(step.system for step in steps)]
    scored = [sample for sample in samples if sample_value(sample, metric) is not None]
    by_system = {system: {(s.id, s.seed): s for s in scored if s.system == system} for system in systems}
    ids = [key for key in by_system[ablation.system] if all(key in by_key for by_key in by_system.values())]
    if not ids:
        return None
    by_system = {system: {key: by_key[key] for key in ids} for system, by_key in by_system.items()}
    shared = [sample for by_key in by_system.values() for sample in by_key.values()]
    means = {r.system: r for r in summarize(shared) if (r.metric, r.group) == (metric, "all")}
    gains = differences(shared, metric, [(above, below) for below, above in pairwise(systems)])
    _, top = scale_of(shared, metric)

    def examples(stages: list[Stage], without: str, with_gold: str = "") -> list[Example]:
        sides = by_system[without], by_system.get(with_gold, {}), by_system[systems[-1]]
        return clear_examples(stages, _candidates(*sides, metric, top), all_stages)

    losses = [
        Loss(
            listed(step.stages),
            gain,
            means[gain.system].value or 0.0,
            examples(step.stages, gain.other, gain.system),
        )
        for step, gain in zip(steps, gains, strict=True)
    ]
    best = means[systems[-1]]
    if ablation.scored_at == "generation" or best.value != top:
        value, low, high = (top - (bound or 0.0) for bound in (best.value, best.high, best.low))
        rest = replace(gains[-1], system="", other=best.system, value=value, users_needed=None)
        if rest.low is not None:
            rest = replace(rest, low=low, high=high)
        stage = READER if ablation.scored_at == "generation" else "the scorer, even on gold"
        losses.append(Loss(stage, rest, top, examples([], best.system)))
    score = means[ablation.system].value or 0.0
    caveats += filter(None, [gold_caveat])
    return Diagnosis(shared[0].benchmark, ablation.system, metric, score, top, losses, caveats)


def _working_steps(ablation: GoldAblation, samples: Sequence[Sample]) -> tuple[list[AblationStep], list[str]]:
    """A step that fails where the backend does not, such as in `load`, would shift blame to the next."""
    baseline = failures(samples, ablation.system)
    caveats = [baseline.described(ablation.system)] if baseline.count else []
    steps: list[AblationStep] = []
    pending: list[Stage] = []
    for step in ablation.steps:
        pending += step.stages
        failed = failures(samples, step.system)
        if failed.share > baseline.share + MANY_FAILURES and step is not ablation.steps[-1]:
            caveats.append(
                f"{failed.described(step.system)} Its stage's loss is counted with the next one's."
            )
            continue
        caveats += [failed.described(step.system)] if failed.count else []
        steps.append(AblationStep(system=step.system, stages=pending))
        pending = []
    return steps, caveats


def listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]


def _candidates(
    without: Mapping[_Key, Sample],
    with_gold: Mapping[_Key, Sample],
    oracle: Mapping[_Key, Sample],
    metric: str,
    top: float,
) -> list[Candidate]:
    """The samples that gain from gold, the largest gain first."""

    def gain(key: _Key) -> float:
        better = sample_value(with_gold[key], metric) if with_gold else top
        return (better or 0.0) - (sample_value(without[key], metric) or 0.0)

    keys = sorted((key for key in without if gain(key) > 0), key=gain, reverse=True)
    return [(without[key], with_gold.get(key), without[key].gold or oracle[key].memories) for key in keys]
