"""Plays every system on every episode into a run folder, or what is left of that after an interruption."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from memsys.context import Context
from memsys.errors import InputError
from memsys.evaluation.benchmark import Benchmark, is_built_in
from memsys.evaluation.folder import Run, RunFolder
from memsys.evaluation.manifest import Manifest, hardware, source_hash, versions
from memsys.evaluation.plan import Plan, Task, plan_matches, plan_tasks
from memsys.evaluation.play import Match
from memsys.evaluation.progress import progress
from memsys.evaluation.samples import Sample
from memsys.evaluation.submissions import write_submission
from memsys.evaluation.workers import play_on_workers
from memsys.judging.hearing import judge_run
from memsys.models.hub import is_address
from memsys.reporting.files import write_reports
from memsys.scheduler import interleave
from memsys.training.conversations import overlap_warnings

_FALSE_START_SECONDS = 5


def prepare(plan: Plan, context: Context) -> tuple[Manifest, list[Match], list[Task]]:
    """All that can be checked without running a model is checked here."""
    matches, contests = plan_matches(plan, context)
    tasks = plan_tasks(plan, matches)
    manifest = _manifest(plan, context, matches, tasks)
    manifest.benchmarks = contests
    models = dict.fromkeys([context.model_name, *context.runtime.models])
    for name, benchmark in {match.benchmark_name: match.benchmark for match in matches}.items():
        for warning in overlap_warnings(models, name, benchmark.episodes):
            logging.getLogger("memsys").warning("%s", warning)
            manifest.notes.append(warning)
    if _to_judge(tasks, context):
        context.judge_model()  # Finds it, without loading its weights.
    elif context.has_own_judge:
        manifest.notes.append("No judge is used: this run has no judged metric.")
    if is_address(context.model_name):  # Another model may have been started at the same address.
        manifest.settings["served"] = context.model.engine.identity(None)
    manifest.notes += [server.note for server in context.servers.values()]
    return manifest, matches, tasks


def run(plan: Plan, context: Context, out: Path) -> Run:
    manifest, matches, tasks = prepare(plan, context)
    folder = RunFolder(out)
    with folder.locked():
        earlier = folder.earlier("run")
        if earlier:
            manifest.models = {name: context.runtime.files(name).revision for name in earlier.models}
            earlier.refuse_unless_same(manifest, out)
            manifest.played = earlier.played
            for name, contest in earlier.benchmarks.items():  # Its verdicts are in the samples.
                manifest.benchmarks[name].judge = contest.judge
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
        finished = Run(manifest, _in_order(tasks, matches, logged))
        _write_submissions(finished, matches, out)
        if benchmarks := _to_judge(tasks, context):
            finished = judge_run(finished, benchmarks, context, folder)
        write_reports(finished, out)
    return finished


def _to_judge(tasks: Sequence[Task], context: Context) -> dict[str, Benchmark]:
    wanted = ("always", "on request") if context.has_own_judge else ("always",)
    return {match.benchmark_name: match.benchmark for match, _ in tasks if match.benchmark.judging in wanted}


def _keys(task: Task) -> list[tuple[str, str, str]]:
    match, episode = task
    return [(match.benchmark_name, match.system_name, probe.id) for probe in episode.probes]


def _manifest(plan: Plan, context: Context, matches: Sequence[Match], tasks: Sequence[Task]) -> Manifest:
    runtime = context.runtime
    settings = asdict(plan)
    settings["backends"] = list(plan.backends)
    settings |= settings.pop("selection")
    settings["split"] = matches[0].benchmark.split
    if (users := settings.pop("users")) is not None:
        settings["users"] = sorted(users)
    del settings["data"]  # The hashes say what the data is; it may move.
    settings |= {"model": context.model_name, "device": runtime.device, "dtype": runtime.dtype}
    notes = [note for match in matches for note in (*match.benchmark.notes, *match.system.notes)]
    if plan.turn_cap:
        notes.append(f"Every turn was cut to its first {plan.turn_cap} characters.")
    played = {id(match) for match, _ in tasks}
    notes += [
        f"n/a: {m.system_name} cannot serve {m.benchmark_name}." for m in matches if id(m) not in played
    ]
    return Manifest(
        settings=settings,
        versions=versions(),
        code={"memsys": source_hash()} | context.plugin_code,
        data={name: digest for match in matches for name, digest in match.benchmark.data.items()},
        hardware=hardware(runtime.device),
        notes=list(dict.fromkeys(notes)),
    )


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


def play_here(
    tasks: Sequence[Task], context: Context, advance: Callable[[], None] = lambda: None
) -> Iterator[list[Sample]]:
    jobs = (partial(match.play, episode, advance) for match, episode in tasks)
    return interleave(jobs, context.runtime.jobs_in_flight)


def _in_order(
    tasks: Sequence[Task], matches: Sequence[Match], logged: dict[tuple[str, str, str], Sample]
) -> list[Sample]:
    """The plan's order rather than the log's, so that a resumed run gives the very same files."""
    return [logged[key] for match in matches for task in tasks if task[0] is match for key in _keys(task)]


def _write_submissions(finished: Run, matches: Sequence[Match], out: Path) -> None:
    for match in matches:
        own = [
            sample
            for sample in finished.samples
            if sample.key[:2] == (match.benchmark_name, match.system_name)
        ]
        if own:
            try:
                with match.guard():
                    write_submission(match.benchmark, own, out)
            except Exception as error:
                if is_built_in(match.benchmark):
                    raise
                logging.getLogger("memsys").warning("No predictions for %s: %r", match.system_name, error)
