"""All that is worked out from a run's samples, once, for every kind of report."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from math import inf

from memsys.analysis.costs import own_seconds
from memsys.analysis.definitions import Definitions
from memsys.analysis.derived import all_results, warnings
from memsys.analysis.diagnosis import Diagnosis, diagnose
from memsys.analysis.differences import (
    Difference,
    ErrorDifference,
    Outcome,
    are_alike,
    differences,
    pairs_to_test,
    scale_of,
)
from memsys.analysis.failures import Failures, failures
from memsys.analysis.statistics import Result
from memsys.analysis.winrates import GAP, RAW
from memsys.logs.folder import RunLog
from memsys.logs.judge_record import JudgeRecord
from memsys.logs.manifest import BenchmarkInfo, SystemInfo
from memsys.logs.samples import STAGES, Sample, Stage


@dataclass(frozen=True)
class Cost:
    """Per sample of a stage. Tokens and time include the earlier stages, which built the memory."""

    context_tokens: float
    model_tokens: float
    seconds: float
    """The backend's own. A run that did not log those has the whole sample's."""


@dataclass(frozen=True)
class PairedDifference:
    """`system` minus `other` in a headline metric, with its interval."""

    benchmark: str
    stage: Stage
    metric: str
    system: str
    other: str
    value: float
    low: float | None
    high: float | None
    n: int
    users: int
    verdict: Outcome
    users_needed: int | None = None


@dataclass(frozen=True)
class Leaderboard:
    """One stage of one benchmark, by a headline metric."""

    benchmark: str
    stage: Stage
    metric: str
    against: str
    """The reference, where there are several."""
    bottom: float
    top: float
    judge: JudgeRecord | None
    """If the metric is a judged one."""
    systems: dict[str, SystemInfo]
    scores: dict[str, Result]
    """Best first."""
    costs: dict[str, Cost]
    failures: dict[str, Failures]
    differences: list[Difference]
    lower_is_better: bool = False

    @property
    def title(self) -> str:
        return stage_title(self.benchmark, self.stage) + f" against {self.against}" * bool(self.against)

    @property
    def best(self) -> float:
        """The better end of the scale."""
        return self.bottom if self.lower_is_better else self.top

    @property
    def worst(self) -> float:
        return self.top if self.lower_is_better else self.bottom

    @property
    def paired(self) -> list[PairedDifference]:
        where = self.benchmark, self.stage, self.metric
        return [PairedDifference(*where, **asdict(one), verdict=one.outcome) for one in self.differences]

    def differences_of(self, system: str) -> list[Difference]:
        """Each turned so that this system comes first."""
        both_ways = (one for difference in self.differences for one in (difference, difference.reversed()))
        return [one for one in both_ways if one.system == system]


@dataclass(frozen=True)
class Findings:
    run: RunLog
    results: list[Result]
    leaderboards: list[Leaderboard]
    """Each benchmark from its last stage, which matters most, to its first."""
    diagnoses: list[Diagnosis]
    notes: list[str]

    def judge(self, benchmark: str) -> JudgeRecord | None:
        return self.run.manifest.benchmarks[benchmark].judge

    @cached_property
    def definitions(self) -> dict[str, Definitions]:
        """By benchmark."""
        return {name: Definitions(name, info) for name, info in self.run.manifest.benchmarks.items()}

    @property
    def judges(self) -> list[JudgeRecord]:
        used = [info.judge for info in self.run.manifest.benchmarks.values() if info.judge]
        return list({judge.identity: judge for judge in used}.values())

    @property
    def parts(self) -> list[tuple[str, Stage]]:
        """The benchmarks and stages that have results, in the order of the leaderboards."""
        present = {(result.benchmark, result.stage) for result in self.results}
        parts = [(name, stage) for name in self.run.manifest.benchmarks for stage in reversed(STAGES)]
        return [part for part in parts if part in present]

    def leaderboards_of(self, benchmark: str, stage: Stage) -> list[Leaderboard]:
        return [one for one in self.leaderboards if (one.benchmark, one.stage) == (benchmark, stage)]


def stage_title(benchmark: str, stage: Stage) -> str:
    return (
        benchmark if benchmark.endswith(stage) or benchmark.startswith("judge/") else f"{benchmark}: {stage}"
    )


def analyse(run: RunLog) -> Findings:
    results = all_results(run)
    notes = [*run.manifest.notes, *warnings(run, results)]
    leaderboards, diagnoses = [], []
    for benchmark, info in run.manifest.benchmarks.items():
        all_stages = [sample for sample in run.samples if sample.benchmark == benchmark]
        for stage in reversed(STAGES):
            overall = [r for r in results if (r.benchmark, r.stage, r.group) == (benchmark, stage, "all")]
            for metric in headlines(info.headlines.get(stage, []), overall):
                scored = [r for r in overall if r.metric == metric and r.value is not None]
                for against, cohort in _cohorts(info, scored).items():
                    leaderboards.append(_leaderboard(info, all_stages, cohort, against))
                    ablations = [one for one in info.ablations if one.scored_at == stage]
                    if ablations and metric in info.lower_is_better:
                        notes.append(f"There is no diagnosis by {metric}, in which lower is better.")
                        continue
                    for ablation in ablations:
                        found = diagnose(ablation, all_stages, metric, info.gold_caveat)
                        diagnoses.append(found and replace(found, judge=leaderboards[-1].judge))
    return Findings(run, results, leaderboards, list(filter(None, diagnoses)), notes)


def headlines(wanted: str | list[str], results: Sequence[Result]) -> list[str]:
    """A headline that the judge left wholly unscored gives no verdict, and no other metric steps in."""
    present = {result.metric for result in results}
    named = [metric for metric in ([wanted] if isinstance(wanted, str) else wanted) if metric in present]
    return named or [result.metric for result in results if result.value is not None][:1]


def best_first(results: Iterable[Result], info: BenchmarkInfo, metric: str) -> list[str]:
    """The systems of these results, ranked by one metric. Those with no score in it come last."""
    sign = 1 if metric in info.lower_is_better else -1
    places: dict[str, float] = {}
    for result in results:
        places.setdefault(result.system, inf)
        if result.metric == metric and result.value is not None:
            places[result.system] = sign * result.value
    return sorted(places, key=places.__getitem__)


def _cohorts(info: BenchmarkInfo, results: Sequence[Result]) -> dict[str, Sequence[Result]]:
    """Figures against different references, such as each reader's own, say nothing about each other."""
    references = {name: e for name, e in info.systems.items() if e.spec == info.reference}
    cohorts: dict[str, Sequence[Result]] = {"": results}
    if len(references) > 1 and results and results[0].metric in (RAW, GAP):
        cohorts = {
            name: [result for result in results if are_alike(info.systems[result.system], reference)]
            for name, reference in references.items()
        }
    return {name: cohort for name, cohort in cohorts.items() if cohort}


def _leaderboard(
    info: BenchmarkInfo, all_stages: Sequence[Sample], results: Sequence[Result], against: str
) -> Leaderboard:
    """`all_stages` are the benchmark's samples of all stages, and `results` one metric's."""
    stage, metric = results[0].stage, results[0].metric
    samples = [sample for sample in all_stages if sample.stage == stage]
    so_far = [sample for sample in all_stages if STAGES.index(sample.stage) <= STAGES.index(stage)]
    timed = {sample.system for sample in so_far if sample.writes or sample.recalls}
    if timed:  # A control may have no calls. A backend without any is from a log that did not time them.
        timed |= {name for name, system_info in info.systems.items() if system_info.role != "backend"}
    scores = {result.system: result for result in results}
    bottom, top = scale_of(samples, metric)
    systems = {name: system_info for name, system_info in info.systems.items() if name in scores}
    if stage != "generation":
        systems = _without_reader(systems, samples)
    is_lower = metric in info.lower_is_better
    paired = differences(samples, metric, pairs_to_test(systems))
    return Leaderboard(
        benchmark=results[0].benchmark,
        stage=stage,
        metric=metric,
        against=against,
        bottom=bottom,
        top=top,
        judge=info.judge if results[0].judged else None,
        systems=systems,
        scores={name: scores[name] for name in best_first([scores[one] for one in systems], info, metric)},
        costs={
            name: _cost([s for s in so_far if s.system == name], stage, name in timed) for name in systems
        },
        failures={name: failures(samples, name) for name in systems},
        differences=[ErrorDifference(**asdict(one)) for one in paired] if is_lower else paired,
        lower_is_better=is_lower,
    )


def _without_reader(systems: Mapping[str, SystemInfo], samples: Sequence[Sample]) -> dict[str, SystemInfo]:
    """Before generation, a backend under two budgets is one system, and any control speaks for all."""
    kept: dict[str, SystemInfo] = {}
    seen = []
    for name, system_info in systems.items():
        outcomes = [(s.id, s.scores, s.prompt_tokens) for s in samples if s.system == name]
        if (system_info.spec, outcomes) not in seen:
            seen.append((system_info.spec, outcomes))
            kept[name] = (
                system_info
                if system_info.role == "backend"
                else system_info.model_copy(update={"settings": {}})
            )
    return kept


def _cost(samples: Sequence[Sample], stage: Stage, is_timed: bool) -> Cost:
    count = sum(sample.stage == stage for sample in samples)
    return Cost(
        sum(sample.context_tokens for sample in samples) / count,
        sum(sample.prompt_tokens + sample.completion_tokens for sample in samples) / count,
        sum(own_seconds(sample) if is_timed else sample.seconds for sample in samples) / count,
    )
