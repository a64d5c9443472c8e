"""The judge's pass over outputs that are already there."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from memsys.context import Context
from memsys.evaluation.benchmark import Benchmark, Played, Probe, attempt
from memsys.io.files import file_name
from memsys.judges.judge import Judge
from memsys.judges.records import record_of
from memsys.logs.folder import Log, RunFolder, RunLog
from memsys.logs.manifest import source_hash
from memsys.logs.samples import Judgement, Sample, Score, forfeited, unscored
from memsys.records import stable_id
from memsys.runtime.progress import progress
from memsys.runtime.scheduler import interleave
from memsys.runtime.timeouts import Guard
from memsys.runtime.usage import Usage, metering


@dataclass(frozen=True)
class JudgeResult:
    """One judge on one sample."""

    benchmark: str
    system: str
    id: str
    scores: list[Score]
    feedback: dict[str, str] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    tokens: int = 0

    @property
    def key(self) -> tuple[str, str, str]:
        return self.benchmark, self.system, self.id

    def applied_to(self, sample: Sample) -> Sample:
        """In place of an earlier judge's."""
        scores = [*self.scores, *(score for score in sample.scores if not score.judged)]
        return replace(
            sample,
            scores=scores,
            feedback=self.feedback,
            judge_failures=self.failures,
            judge_tokens=self.tokens,
        )


class _Indifferent(Judge):
    """Finds out which scores a failed sample forfeits, with no model."""

    def weigh(self, material: str, question: str, labels: Sequence[str]) -> list[float]:
        return [1 / len(labels)] * len(labels)


def judge_run(
    run: RunLog, benchmarks: Mapping[str, Benchmark], context: Context, folder: RunFolder
) -> RunLog:
    """Each judge's rulings have a log of their own, so judging resumes and a new judge erases nothing."""
    record = record_of(context.judge_name, context.judge_model())
    record.is_reader = record.model == run.manifest.settings["model"]
    name = f"{file_name(Path(record.model).name)}-{stable_id(record.identity, source_hash())[:8]}.jsonl"
    log = Log(folder.path / "rulings" / name, JudgeResult)
    results = {result.key: result for result in log.recover()}
    to_judge = [sample for sample in run.samples if sample.benchmark in benchmarks]
    # A failure may have been this machine's, such as too little memory, so it is tried again.
    pending = [sample for sample in to_judge if sample.key not in results or results[sample.key].failures]
    for result in judge_samples(benchmarks, pending, to_judge, context):
        if result != results.get(result.key):
            log.append([result])
            results[result.key] = result
    for benchmark in benchmarks:
        run.manifest.benchmarks[benchmark].judge = record
    samples = [results[s.key].applied_to(s) if s.benchmark in benchmarks else s for s in run.samples]
    folder.replace(judged := RunLog(run.manifest, samples))
    return judged


def judge_samples(
    benchmarks: Mapping[str, Benchmark],
    pending: Sequence[Sample],
    samples: Sequence[Sample],
    context: Context | None,
) -> Iterator[JudgeResult]:
    """A ruling for each of `pending`, which are among `samples`. Without a context, all are unscored."""
    places = {
        (name, probe.id): (number, probe)
        for name, benchmark in benchmarks.items()
        for number, episode in enumerate(benchmark.episodes)
        for probe in episode.probes
    }
    order = {key: position for position, key in enumerate(places)}
    episodes: dict[tuple[str, int], dict[str, list[Sample]]] = {}
    for sample in sorted(samples, key=lambda s: order[s.benchmark, s.id]):
        number, _ = places[sample.benchmark, sample.id]
        episodes.setdefault((sample.benchmark, number), {}).setdefault(sample.system, []).append(sample)
    judge = Judge(context.judge_model() if context else None)
    if context:
        context.unload_all_but(context.judge_name)

    def rule(sample: Sample) -> JudgeResult:
        number, probe = places[sample.benchmark, sample.id]
        played, guard = episodes[sample.benchmark, number], context.guard if context else nullcontext
        return _judge_one(benchmarks[sample.benchmark], judge, probe, sample, played, guard)

    # Episode by episode, because the prompts about one user open alike.
    queue = sorted(pending, key=lambda s: (s.benchmark, places[s.benchmark, s.id][0]))
    with progress(len(queue) if context else 0, "judged") as advance:
        for result in interleave(
            (partial(rule, s) for s in queue), context.runtime.batch_size if context else 1
        ):
            yield result
            advance()


def _judge_one(
    benchmark: Benchmark, judge: Judge, probe: Probe, sample: Sample, played: Played, guard: Guard
) -> JudgeResult:
    call = partial(benchmark.judge, _Indifferent(None) if sample.failure else judge, probe, sample, played)
    with metering(Usage()) as usage:
        outcome = attempt(benchmark, guard, call)
    judgement = Judgement(unscored(outcome, usage)) if isinstance(outcome, Exception) else outcome
    scores = forfeited(judgement.scores) if sample.failure else judgement.scores
    return JudgeResult(
        *sample.key,
        [replace(score, judged=True) for score in scores],
        judgement.feedback,
        usage.failed_calls,
        usage.prompt_tokens + usage.completion_tokens,
    )
