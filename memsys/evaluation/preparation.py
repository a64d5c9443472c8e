"""From a plan to its manifest and tasks."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from memsys.environment import Environment
from memsys.evaluation.benchmark import Benchmark, Episode
from memsys.evaluation.judging import open_ended
from memsys.evaluation.overlap import overlap_warnings
from memsys.evaluation.plan import Plan, plan_evaluators, plan_tasks
from memsys.evaluation.play import Evaluator, Task
from memsys.judges.active import ActiveJudge, open_judge
from memsys.logs.manifest import Manifest
from memsys.logs.provenance import source_hash, versions
from memsys.models.hardware import hardware
from memsys.models.hub import is_address


@dataclass(frozen=True)
class Prepared:
    manifest: Manifest
    evaluators: list[Evaluator]
    tasks: list[Task]
    model_names: set[str]
    """All that the backends and the reader may use."""
    asked_for: set[str]
    """Those of them that a part has asked for so far."""
    to_judge: dict[str, Benchmark]
    judge: ActiveJudge | None


def prepare(plan: Plan, environment: Environment, with_judge: bool = True) -> Prepared:
    """All that can be checked without running a model is checked here."""
    evaluators, infos = plan_evaluators(plan, environment)
    reader = evaluators[0].reader
    tasks = plan_tasks(plan, evaluators)
    manifest = _manifest(plan, environment, evaluators)
    manifest.benchmarks, manifest.settings["reader"] = infos, reader.name
    manifest.notes += _not_served(plan, evaluators, tasks)
    manifest.notes += dict.fromkeys(
        f"{one.system_name} answers for itself. Its reader differs from the others', and it has no budget, "
        "so a difference in generation is not one of memory alone."
        for one, episode in tasks
        if one.system.answers_itself and any(probe.stage == "generation" for probe in episode.probes)
    )
    in_use = [environment]
    if any(probe.stage == "generation" for _, episode in tasks for probe in episode.probes):
        in_use.append(reader.environment)
        manifest.reader_models = [model.name for model in reader.environment.language_models]
        manifest.code |= reader.environment.parts.code()
    asked_for = {name for one in in_use for name in one.model_names}
    # A plug-in may ask for the run's model only once it is running.
    models = [environment.model, *(model for one in in_use for model in one.language_models)]
    # Another model may have been started at the same address.
    if served := {model.engine.identity(None) for model in models if is_address(model.name)}:
        manifest.settings["served"] = ", ".join(sorted(served))
    names = dict.fromkeys([*(model.name for model in models), *environment.runtime.models])
    for name, benchmark in {one.benchmark_name: one.benchmark for one in evaluators}.items():
        for warning in overlap_warnings(names, name, benchmark.episodes):
            logging.getLogger("memsys").warning("%s", warning)
            manifest.notes.append(warning)
    to_judge = {
        one.benchmark_name: one.benchmark
        for one, episode in tasks
        if _is_judged(one.benchmark, episode, bool(environment.judge))
    }
    judge = open_judge(environment, open_ended(to_judge)) if to_judge and with_judge else None
    if environment.judge and not to_judge:
        manifest.notes.append("No judge is used: this run has no judged metric.")
    manifest.notes += [server.note for server in environment.pool.servers.values()]
    model_names = {name for one in in_use for name in one.model_names}
    return Prepared(manifest, evaluators, tasks, model_names, asked_for, to_judge, judge)


def _is_judged(benchmark: Benchmark, episode: Episode, is_requested: bool) -> bool:
    if benchmark.judging == "answers":
        return any(probe.stage == "generation" and not probe.options for probe in episode.probes)
    return benchmark.judging == "always" or (benchmark.judging == "on request" and is_requested)


def _manifest(plan: Plan, environment: Environment, evaluators: Sequence[Evaluator]) -> Manifest:
    runtime = environment.runtime
    settings = asdict(plan)
    settings["backends"] = list(plan.backends)
    settings |= settings.pop("selection")
    settings["split"] = evaluators[0].benchmark.split
    if (episodes := settings.pop("episodes")) is not None:
        settings["episodes"] = sorted(episodes)
    del settings["data"]  # The hashes say what the data is; it may move.
    settings |= {"model": environment.model_name, "device": runtime.device, "dtype": runtime.dtype}
    settings["encoder_dtype"] = runtime.encoder_dtype
    notes = [note for one in evaluators for note in (*one.benchmark.notes, *one.system.notes)]
    if plan.turn_cap:
        notes.append(f"Every turn was cut to its first {plan.turn_cap} characters.")
    return Manifest(
        settings=settings,
        versions=versions(),
        code={"memsys": source_hash()} | environment.parts.code(),
        data={name: digest for one in evaluators for name, digest in one.benchmark.data.items()},
        reader_models=[],
        hardware=hardware(runtime.device),
        notes=list(dict.fromkeys(notes)),
    )


def _not_served(plan: Plan, evaluators: Sequence[Evaluator], tasks: Sequence[Task]) -> Iterator[str]:
    """A note with the reason, for each system that has no sample at some stages."""
    served = {(id(one), probe.stage) for one, episode in tasks for probe in episode.probes}
    for one in (one for one in evaluators if one.system.role != "ablation"):
        first = {
            probe.stage: (episode, probe) for episode in one.benchmark.episodes for probe in episode.probes
        }
        stages: dict[str | None, list[str]] = {}
        for stage, (episode, probe) in first.items():
            is_meant = stage in one.benchmark.shortcut_stages.get(one.system_name, [stage])
            if is_meant and plan.stage in (None, stage) and (id(one), stage) not in served:
                stages.setdefault(one.system.why_not(episode, probe), []).append(stage)
        for reason, missing in stages.items():
            where = f"{one.benchmark_name} ({', '.join(missing)})"
            yield f"n/a: {one.system_name} is not run on {where}: {reason}."
