"""All that is worked out from a run's samples, once, for every kind of report."""

from collections.abc import Sequence
from dataclasses import dataclass

from memsys.analysis.diagnosis import Diagnosis, diagnose
from memsys.analysis.differences import Difference, differences, rivals, top_of
from memsys.analysis.statistics import Result, summarize
from memsys.evaluation.folder import Run
from memsys.evaluation.manifest import Entrant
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
            samples = [sample for sample in own if sample.stage == stage]
            so_far = [sample for sample in own if STAGES.index(sample.stage) <= STAGES.index(stage)]
            overall = [r for r in results if (r.benchmark, r.stage, r.group) == (benchmark, stage, "all")]
            if not (metrics := [result.metric for result in overall if result.value is not None]):
                continue
            wanted = contest.headlines.get(stage, "")
            metric = wanted if wanted in metrics else metrics[0]
            scored = (result for result in overall if result.metric == metric and result.value is not None)
            scores = {result.system: result for result in sorted(scored, key=lambda r: -(r.value or 0.0))}
            systems = {name: entrant for name, entrant in contest.systems.items() if name in scores}
            standings.append(
                Standing(
                    benchmark=benchmark,
                    stage=stage,
                    metric=metric,
                    top=top_of(samples, metric),
                    systems=systems,
                    scores=scores,
                    costs={name: _cost([s for s in so_far if s.system == name], stage) for name in scores},
                    differences=differences(samples, metric, rivals(systems)),
                )
            )
            ladders = (ladder for ladder in contest.ladders if ladder.scored_at == stage)
            diagnoses += [found for ladder in ladders if (found := diagnose(ladder, samples, metric))]
    return Findings(run, results, standings, diagnoses)


def _cost(samples: Sequence[Sample], stage: Stage) -> Cost:
    count = sum(sample.stage == stage for sample in samples)
    return Cost(
        sum(sample.context_tokens for sample in samples) / count,
        sum(sample.prompt_tokens + sample.completion_tokens for sample in samples) / count,
        sum(sample.seconds for sample in samples) / count,
    )
