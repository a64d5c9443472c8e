"""From a plan to its manifest and tasks."""

import logging
from collections.abc import Sequence
from dataclasses import asdict

from memsys.context import Context
from memsys.evaluation.benchmark import Benchmark
from memsys.evaluation.overlap import overlap_warnings
from memsys.evaluation.plan import Plan, plan_evaluators, plan_tasks
from memsys.evaluation.play import Evaluator, Task
from memsys.logs.manifest import Manifest, hardware, source_hash, versions
from memsys.models.hub import is_address


def prepare(plan: Plan, context: Context) -> tuple[Manifest, list[Evaluator], list[Task]]:
    """All that can be checked without running a model is checked here."""
    evaluators, infos = plan_evaluators(plan, context)
    tasks = plan_tasks(plan, evaluators)
    manifest = _manifest(plan, context, evaluators, tasks)
    manifest.benchmarks = infos
    models = dict.fromkeys([context.model_name, *context.runtime.models])
    for name, benchmark in {
        evaluator.benchmark_name: evaluator.benchmark for evaluator in evaluators
    }.items():
        for warning in overlap_warnings(models, name, benchmark.episodes):
            logging.getLogger("memsys").warning("%s", warning)
            manifest.notes.append(warning)
    if to_judge(tasks, context):
        context.judge_model()  # Finds it, without loading its weights.
    elif context.has_own_judge:
        manifest.notes.append("No judge is used: this run has no judged metric.")
    if is_address(context.model_name):  # Another model may have been started at the same address.
        manifest.settings["served"] = context.model.engine.identity(None)
    manifest.notes += [server.note for server in context.servers.values()]
    return manifest, evaluators, tasks


def to_judge(tasks: Sequence[Task], context: Context) -> dict[str, Benchmark]:
    wanted = ("always", "on request") if context.has_own_judge else ("always",)
    return {
        evaluator.benchmark_name: evaluator.benchmark
        for evaluator, _ in tasks
        if evaluator.benchmark.judging in wanted
    }


def _manifest(
    plan: Plan, context: Context, evaluators: Sequence[Evaluator], tasks: Sequence[Task]
) -> Manifest:
    runtime = context.runtime
    settings = asdict(plan)
    settings["backends"] = list(plan.backends)
    settings |= settings.pop("selection")
    settings["split"] = evaluators[0].benchmark.split
    if (users := settings.pop("users")) is not None:
        settings["users"] = sorted(users)
    del settings["data"]  # The hashes say what the data is; it may move.
    settings |= {"model": context.model_name, "device": runtime.device, "dtype": runtime.dtype}
    notes = [
        note for evaluator in evaluators for note in (*evaluator.benchmark.notes, *evaluator.system.notes)
    ]
    if plan.turn_cap:
        notes.append(f"Every turn was cut to its first {plan.turn_cap} characters.")
    played = {id(evaluator) for evaluator, _ in tasks}
    notes += [
        f"n/a: {m.system_name} cannot serve {m.benchmark_name}." for m in evaluators if id(m) not in played
    ]
    return Manifest(
        settings=settings,
        versions=versions(),
        code={"memsys": source_hash()} | context.plugin_code,
        data={name: digest for evaluator in evaluators for name, digest in evaluator.benchmark.data.items()},
        hardware=hardware(runtime.device),
        notes=list(dict.fromkeys(notes)),
    )
