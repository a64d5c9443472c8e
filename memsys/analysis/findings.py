"""All that is worked out from a run's samples, once, for every kind of report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memsys.analysis.diagnosis import Diagnosis, diagnose
from memsys.analysis.differences import Difference, differences, rivals, top_of
from memsys.analysis.failures import Failures, failures
from memsys.analysis.statistics import Result, summarize
from memsys.evaluation.folder import Run
from memsys.evaluation.manifest import Contest, Entrant
from memsys.evaluation.samples import STAGES, Sample, Stage


@dataclass(frozen=True)
class Cost:
    """Per sample of a stage. Tokens and time include the earlier stages, which built the memory."""

    context_tokens: float
    model_tokens: float
    seconds: float


@dataclass(frozen=True)
class Standing:
    """One stage of one benchmark, by its headline metric."""

    benchmark: str
    stage: Stage
    metric: str
    top: float
    systems: dict[str, Entrant]
    scores: dict[str, Result]
    """Best first."""
    costs: dict[str, Cost]
    failures: dict[str, Failures]
    differences: list[Difference]

    @property
    def title(self) -> str:
        return stage_title(self.benchmark, self.stage)


@dataclass(frozen=True)
class Findings:
    run: Run
    results: list[Result]
    standings: list[Standing]
    """Each benchmark from its last stage, which matters most, to its first."""
    diagnoses: list[Diagnosis]


def stage_title(benchmark: str, stage: Stage) -> str:
    return benchmark if benchmark.endswith(stage) else f"{benchmark}: {stage}"


def analyse(run: Run) -> Findings:
    results = summarize(run.samples)
    standings, diagnoses = [], []
    for benchmark, contest in run.manifest.benchmarks.items():
        own = [sample for sample in run.samples if sample.benchmark == benchmark]
        for stage in reversed(STAGES):
            overall = [r for r in results if (r.benchmark, r.stage, r.group) == (benchmark, stage, "all")]
            if scored := [result for result in overall if result.value is not None]:
                standings.append(standing := _standing(contest, stage, own, scored))
                samples = [sample for sample in own if sample.stage == stage]
                for ladder in (ladder for ladder in contest.ladders if ladder.scored_at == stage):
                    diagnoses.append(diagnose(ladder, samples, standing.metric, contest.gold_caveat))
    return Findings(run, results, standings, list(filter(None, diagnoses)))


def _standing(contest: Contest, stage: Stage, own: Sequence[Sample], results: Sequence[Result]) -> Standing:
    """`own` are the benchmark's samples of all stages."""
    samples = [sample for sample in own if sample.stage == stage]
    so_far = [sample for sample in own if STAGES.index(sample.stage) <= STAGES.index(stage)]
    metrics = [result.metric for result in results]
    metric = wanted if (wanted := contest.headlines.get(stage, "")) in metrics else metrics[0]
    scores = {result.system: result for result in results if result.metric == metric}
    systems = {name: entrant for name, entrant in contest.systems.items() if name in scores}
    if stage != "generation":
        systems = _without_reader(systems, samples)
    return Standing(
        benchmark=results[0].benchmark,
        stage=stage,
        metric=metric,
        top=top_of(samples, metric),
        systems=systems,
        scores={name: scores[name] for name in sorted(systems, key=lambda n: -(scores[n].value or 0.0))},
        costs={name: _cost([s for s in so_far if s.system == name], stage) for name in systems},
        failures={name: failures(samples, name) for name in systems},
        differences=differences(samples, metric, rivals(systems)),
    )


def _without_reader(systems: Mapping[str, Entrant], samples: Sequence[Sample]) -> dict[str, Entrant]:
    """Before generation, a backend under two budgets is one system, and any control speaks for all."""
    kept: dict[str, Entrant] = {}
    seen = []
    for name, entrant in systems.items():
        outcomes = [(s.id, s.scores, s.prompt_tokens) for s in samples if s.system == name]
        if (entrant.spec, outcomes) not in seen:
            seen.append((entrant.spec, outcomes))
            kept[name] = entrant if entrant.role == "backend" else entrant.model_copy(update={"settings": {}})
    return kept


def _cost(samples: Sequence[Sample], stage: Stage) -> Cost:
    count = sum(sample.stage == stage for sample in samples)
    return Cost(
        sum(sample.context_tokens for sample in samples) / count,
        sum(sample.prompt_tokens + sample.completion_tokens for sample in samples) / count,
        sum(sample.seconds for sample in samples) / count,
    )
