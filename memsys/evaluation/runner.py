"""Plays every system on every episode into a run folder, or what is left of that after an interruption."""

import logging
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from memsys.environment import Environment
from memsys.errors import InputError
from memsys.evaluation.citations import settle_citations
from memsys.evaluation.judging import judge_benchmarks
from memsys.evaluation.plan import Plan
from memsys.evaluation.play import Evaluator, Task, play_here
from memsys.evaluation.preparation import Prepared, prepare
from memsys.evaluation.submissions import write_submission
from memsys.evaluation.workers import play_on_workers
from memsys.judges.judge_pass import forget_rulings
from memsys.logs.folder import RunFolder, RunLog
from memsys.logs.manifest import Manifest
from memsys.logs.samples import Sample
from memsys.reporting.writing import write_reports
from memsys.runtime import registry
from memsys.runtime.progress import progress
from memsys.runtime.timeouts import attempt

Key = tuple[str, str, str]

_FALSE_START_SECONDS = 5


def run(plan: Plan, environment: Environment, out: Path, retry_failed: bool = False) -> RunLog:
    prepared = prepare(plan, environment)
    manifest, evaluators, tasks, judge = (
        prepared.manifest,
        prepared.evaluators,
        prepared.tasks,
        prepared.judge,
    )
    folder = RunFolder(out)
    with folder.locked():
        earlier = folder.earlier("run")
        if earlier:
            manifest.models = earlier.models
            earlier.refuse_unless_same(manifest, out)  # First, so that another run's models are not fetched.
            manifest.models = {name: environment.runtime.files(name).revision for name in earlier.models}
            earlier.refuse_unless_same(manifest, out)
            manifest.played, manifest.samples = earlier.played, earlier.samples
            for name, info in earlier.benchmarks.items():  # Its verdicts are in the samples.
                manifest.benchmarks[name].judge = info.judge
        else:
            folder.write_manifest(manifest)
        lines = folder.samples.recover()
        logged = {sample.key: sample for sample in lines}
        if len(logged) < len(lines):  # Other commands refuse such a log, and send the user here.
            folder.samples.replace(list(logged.values()))
        if retry_failed and (again := _with_failures(tasks, logged)):
            logged = {key: sample for key, sample in logged.items() if key not in again}
            manifest.played = False
            forget_rulings(folder, {(benchmark, probe) for benchmark, _, probe in again})
            folder.replace(RunLog(manifest, list(logged.values())))
        judges = judge.environment.model_names if judge else []
        used = sorted(prepared.asked_for, key=lambda name: (name != manifest.settings["model"], name))
        environment.runtime.announce([*used, *judges])
        environment.pool.unload_all_but(prepared.model_names)
        # The plan's order rather than the log's, so that a resumed run gives the very same files.
        keys = [[key for task in tasks if task[0] is one for key in _keys(task)] for one in evaluators]
        positions = {key: position for position, key in enumerate(chain(*keys))}
        left = {n: task for n, task in enumerate(tasks) if not logged.keys() >= set(_keys(task))}
        if not left:
            _say_that_nothing_is_left(list(logged.values()), out)
        _warn_of_old_samples_of_services(logged.values(), manifest, out)
        try:
            for samples in _play(left, plan, environment, manifest):
                if (revisions := _revisions(environment, prepared)) != manifest.models:
                    manifest.models = revisions
                    folder.write_manifest(manifest)
                new = {s.key: replace(s, position=positions[s.key]) for s in samples if s.key not in logged}
                folder.samples.append(list(new.values()))
                logged |= new
        except InputError:
            # Such as a misspelt model. Left here, the false start would refuse the corrected command.
            if not earlier and sum(sample.seconds for sample in logged.values()) < _FALSE_START_SECONDS:
                folder.discard()
            raise
        finished = RunLog(manifest, [])
        for of_system in keys:
            settled, notes = settle_citations([logged[key] for key in of_system])
            finished.samples.extend(settled)
            manifest.notes += notes
        if any(sample != logged[sample.key] for sample in finished.samples):
            folder.samples.replace([finished.samples[positions[key]] for key in logged])
        manifest.played, manifest.samples = True, len(finished.samples)
        folder.write_manifest(manifest)
        _write_submissions(finished, evaluators, out)
        if judge:
            finished = judge_benchmarks(finished, prepared.to_judge, judge, environment, folder)
        write_reports(finished, out)
    return finished


def _keys(task: Task) -> list[Key]:
    evaluator, episode = task
    return [(evaluator.benchmark_name, evaluator.system_name, probe.id) for probe in episode.probes]


def _with_failures(tasks: Sequence[Task], logged: Mapping[Key, Sample]) -> set[Key]:
    """All samples of an episode that had any, since each rests on the backend's state before it."""
    failed = {key for key, sample in logged.items() if sample.failure or sample.failed_calls}
    return {key for task in tasks if not failed.isdisjoint(_keys(task)) for key in _keys(task)}


def _say_that_nothing_is_left(samples: Sequence[Sample], out: Path) -> None:
    failed = sum(sample.failure is not None for sample in samples)
    advice = f" {failed:,} of them failed: --retry-failed runs those again." if failed else ""
    print(f"Nothing was run: {out} has all {len(samples):,} samples already.{advice}", file=sys.stderr)


def _warn_of_old_samples_of_services(samples: Iterable[Sample], manifest: Manifest, out: Path) -> None:
    """An edited plug-in makes a different run, but nothing shows that a service was edited."""
    for benchmark, system in dict.fromkeys(sample.key[:2] for sample in samples):
        info = manifest.benchmarks[benchmark].systems.get(system)
        if info and registry.name_of(info.spec).lower() == "http":
            logging.getLogger("memsys").warning(
                "The samples of %s that %s already has are kept. memsys cannot see whether the service has "
                "changed since. To test it as it is now, choose another --out.",
                system,
                out,
            )
            return


def _revisions(environment: Environment, prepared: Prepared) -> dict[str, str]:
    """The judge is recorded apart, because it may change while the outputs stay."""
    judge = set(prepared.judge.environment.model_names if prepared.judge else ()) - prepared.model_names
    return {name: files.revision for name, files in environment.runtime.models.items() if name not in judge}


def _play(
    tasks: Mapping[int, Task], plan: Plan, environment: Environment, manifest: Manifest
) -> Iterator[list[Sample]]:
    with progress(sum(len(episode.probes) for _, episode in tasks.values())) as advance:
        if tasks and (environment.workers or environment.cluster):
            yield from play_on_workers(plan, environment, manifest, list(tasks), advance)
        else:
            yield from play_here(list(tasks.values()), environment, advance)


def _write_submissions(finished: RunLog, evaluators: Sequence[Evaluator], out: Path) -> None:
    for evaluator in evaluators:
        samples = [
            sample
            for sample in finished.samples
            if sample.key[:2] == (evaluator.benchmark_name, evaluator.system_name)
        ]
        write = partial(write_submission, evaluator.benchmark, samples, out)
        if samples and (fault := attempt(evaluator.guard, write)):
            logging.getLogger("memsys").warning("No predictions for %s: %r", evaluator.system_name, fault)
