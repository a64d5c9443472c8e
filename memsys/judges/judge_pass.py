"""The judge's pass over outputs that are already there."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from memsys.io.files import file_name
from memsys.judges.active import ActiveJudge
from memsys.judges.judge import Judge
from memsys.judges.language import outside_english
from memsys.logs.folder import Log, RunFolder, RunLog
from memsys.logs.provenance import source_hash
from memsys.logs.samples import Judgement, Sample, Score, checked_judgement, forfeited, unscored
from memsys.models import sampling
from memsys.records import stable_id
from memsys.runtime.progress import progress
from memsys.runtime.scheduler import interleave
from memsys.runtime.timeouts import Guard, attempt
from memsys.runtime.usage import Usage, metering


@dataclass(frozen=True)
class JudgeTask:
    """What a benchmark wants to know about one sample."""

    sample: Sample
    ask: Callable[[Judge], Judgement]
    guard: Guard | None
    """If a plug-in asks."""
    lower_is_better: Collection[str]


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

    def __init__(self, judge: Judge) -> None:
        self._judge = judge

    @property
    def can_weigh(self) -> bool:
        return self._judge.can_weigh

    def weigh(self, material: str, question: str, labels: Sequence[str]) -> list[float]:
        return [1 / len(labels)] * len(labels)


def judge_run(
    run: RunLog, tasks: Sequence[JudgeTask], active: ActiveJudge, folder: RunFolder, code: object
) -> RunLog:
    """Each judge's results have a log of their own, so judging resumes and a new judge erases nothing.

    `code` stands for the plug-ins that ask the questions: results from before an edit are not reused.
    """
    record = active.record
    record.is_reader = bool({m.name for m in active.environment.language_models} & run.manifest.readers)
    questions = [task.sample.query for task in tasks if task.sample.stage == "generation"]
    record.outside_english = record.only_answers and outside_english(questions)
    version = stable_id(record.identity, source_hash(), code)
    log = Log(
        folder.path / "rulings" / f"{file_name(Path(record.model).name)}-{version[:8]}.jsonl", JudgeResult
    )
    results = {result.key: result for result in log.recover()}
    # A failure may have been this machine's, such as too little memory, so it is tried again.
    pending = [task for task in tasks if task.sample.key not in results or results[task.sample.key].failures]
    for result in judge_samples(pending, active):
        if result != results.get(result.key):
            log.append([result])
            results[result.key] = result
    benchmarks = {task.sample.benchmark for task in tasks}
    for benchmark in benchmarks:
        run.manifest.benchmarks[benchmark].judge = record
    samples = [results[s.key].applied_to(s) if s.benchmark in benchmarks else s for s in run.samples]
    folder.replace(judged := RunLog(run.manifest, samples))
    return judged


def forget_rulings(folder: RunFolder, probes: Collection[tuple[str, str]]) -> None:
    """Drop every judge's results on these probes, for all systems: one may be the others' reference."""
    for path in (folder.path / "rulings").glob("*.jsonl"):
        log = Log(path, JudgeResult)
        log.replace([one for one in log.recover() if (one.benchmark, one.id) not in probes])


def judge_samples(tasks: Sequence[JudgeTask], active: ActiveJudge) -> Iterator[JudgeResult]:
    environment = active.environment
    environment.pool.unload_all_but(environment.model_names)
    jobs = (partial(judge_one, task, active.judge, environment.parts.guard_of("judge")) for task in tasks)
    with progress(len(tasks), "judged") as advance:
        for result in interleave(jobs, environment.runtime.batch_size):
            yield result
            advance()


def judge_one(task: JudgeTask, judge: Judge, judge_guard: Guard | None = None) -> JudgeResult:
    sample, guard = task.sample, task.guard or judge_guard
    ask = partial(task.ask, _Indifferent(judge) if sample.failure else judge)
    with metering(Usage()) as usage, sampling.scope(sample.id):
        outcome = attempt(guard, lambda: checked_judgement(ask())) if guard else ask()
    judgement = Judgement(unscored(outcome, usage)) if isinstance(outcome, Exception) else outcome
    scores = forfeited(judgement.scores, task.lower_is_better) if sample.failure else judgement.scores
    return JudgeResult(
        *sample.key,
        [replace(score, judged=True) for score in scores],
        judgement.feedback,
        usage.failed_calls,
        usage.prompt_tokens + usage.completion_tokens,
    )
