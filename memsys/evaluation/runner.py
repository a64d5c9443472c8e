"""Plays every system on every episode into a run folder, or what is left of that after an interruption."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from memsys.context import Context
from memsys.errors import InputError
from memsys.evaluation.benchmark import attempt
from memsys.evaluation.plan import Plan
from memsys.evaluation.play import Evaluator, Task, play_here
from memsys.evaluation.preparation import prepare, to_judge
from memsys.evaluation.submissions import write_submission
from memsys.evaluation.workers import play_on_workers
from memsys.judges.judge_pass import judge_run
from memsys.logs.folder import RunFolder, RunLog
from memsys.logs.manifest import Manifest
from memsys.logs.samples import Sample
from memsys.reporting.writing import write_reports
from memsys.runtime.progress import progress

_FALSE_START_SECONDS = 5


def run(plan: Plan, context: Context, out: Path) -> RunLog:
    manifest, evaluators, tasks = prepare(plan, context)
    folder = RunFolder(out)
    with folder.locked():
        earlier = folder.earlier("run")
        if earlier:
            manifest.models = {name: context.runtime.files(name).revision for name in earlier.models}
            earlier.refuse_unless_same(manifest, out)
            manifest.played = earlier.played
            for name, info in earlier.benchmarks.items():  # Its verdicts are in the samples.
                manifest.benchmarks[name].judge = info.judge
        else:
            folder.write_manifest(manifest)
        logged = {sample.key: sample for sample in folder.samples.recover()}
        context.unload_all_but(context.model_name)
        left = {n: task for n, task in enumerate(tasks) if not logged.keys() >= set(_keys(task))}
        try:
            for samples in _play(left, plan, context, manifest):
                if _revisions(context) != manifest.models:
                    manifest.models = _revisions(context)
                    folder.write_manifest(manifest)
                new = {sample.key: sample for sample in samples if sample.key not in logged}
                folder.samples.append(list(new.values()))
                logged |= new
        except InputError:
            # Such as a misspelt model. Left here, the false start would refuse the corrected command.
            if not earlier and sum(sample.seconds for sample in logged.values()) < _FALSE_START_SECONDS:
                folder.discard()
            raise
        manifest.played = True
        folder.write_manifest(manifest)
        finished = RunLog(manifest, _in_order(tasks, evaluators, logged))
        _write_submissions(finished, evaluators, out)
        if benchmarks := to_judge(tasks, context):
            finished = judge_run(finished, benchmarks, context, folder)
        write_reports(finished, out)
    return finished


def _keys(task: Task) -> list[tuple[str, str, str]]:
    evaluator, episode = task
    return [(evaluator.benchmark_name, evaluator.system_name, probe.id) for probe in episode.probes]


def _revisions(context: Context) -> dict[str, str]:
    """The judge is recorded apart, because it may change while the outputs stay."""
    judge = {context.judge_name} - {context.model_name}
    return {name: files.revision for name, files in context.runtime.models.items() if name not in judge}


def _play(
    tasks: Mapping[int, Task], plan: Plan, context: Context, manifest: Manifest
) -> Iterator[list[Sample]]:
    with progress(sum(len(episode.probes) for _, episode in tasks.values())) as advance:
        if tasks and (context.workers or context.cluster):
            yield from play_on_workers(plan, context, manifest, list(tasks), advance)
        else:
            yield from play_here(list(tasks.values()), context, advance)


def _in_order(
    tasks: Sequence[Task], evaluators: Sequence[Evaluator], logged: dict[tuple[str, str, str], Sample]
) -> list[Sample]:
    """The plan's order rather than the log's, so that a resumed run gives the very same files."""
    return [
        logged[key]
        for evaluator in evaluators
        for task in tasks
        if task[0] is evaluator
        for key in _keys(task)
    ]


def _write_submissions(finished: RunLog, evaluators: Sequence[Evaluator], out: Path) -> None:
    for evaluator in evaluators:
        samples = [
            sample
            for sample in finished.samples
            if sample.key[:2] == (evaluator.benchmark_name, evaluator.system_name)
        ]
        write = partial(write_submission, evaluator.benchmark, samples, out)
        if samples and (fault := attempt(evaluator.benchmark, evaluator.guard, write)):
            logging.getLogger("memsys").warning("No predictions for %s: %r", evaluator.system_name, fault)
