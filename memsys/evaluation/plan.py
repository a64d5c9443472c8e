"""What a run is asked to do, and the tasks that this comes to."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from memsys.environment import Environment
from memsys.errors import InputError
from memsys.evaluation.ablation import ORACLE, ablation_for
from memsys.evaluation.backend_system import build_system
from memsys.evaluation.benchmark import Benchmark, Episode, LazyTurns, Observe, Probe
from memsys.evaluation.play import Evaluator, Task
from memsys.evaluation.systems import Anchor, Shortcut, System
from memsys.io.files import is_utf8
from memsys.io.selection import Selection
from memsys.logs.manifest import BenchmarkInfo, SystemInfo
from memsys.logs.samples import STAGES, Stage, SystemRole
from memsys.readers.active import ActiveReader, chosen_reader
from memsys.readers.budget import BUDGET
from memsys.records import Turn
from memsys.runtime import registry

BACKENDS = ("structured", "embedding", "profile")


@dataclass(frozen=True)
class Plan:
    benchmark: str
    backends: Sequence[str] = BACKENDS
    selection: Selection = Selection()  # noqa: RUF009 (frozen)
    stage: Stage | None = None
    budget: int = BUDGET
    turn_cap: int | None = None
    diagnose: bool = False
    episodes: Collection[str] | None = None
    """Only the selected episodes that have these ids."""
    names: Mapping[str, str] = field(default_factory=dict)
    """What to call some of the backends, by their SPECs."""


def benchmark_specs(spec: str) -> dict[str, str]:
    """SPECs by benchmark name. The name of a family, such as `alpsbench`, stands for all its members."""
    name, _ = registry.parse(spec)
    if registry.is_own_file(name):
        return {Path(name).name: spec}
    known = registry.table("benchmark")
    family = [member for member in known if member.startswith(f"{name.lower()}/")]
    names = family or [name.lower() if name.lower() in known else name]
    return {member: member + spec.strip()[len(name) :] for member in names}


def members_at(spec: str, stages: Collection[Stage], environment: Environment) -> dict[str, str]:
    """Of a family's SPECs, those with probes at these stages, so that the others' data is not downloaded."""
    if len(specs := benchmark_specs(spec)) == 1:
        return specs
    return {
        name: member
        for name, member in specs.items()
        if set(getattr(environment.parts.find("benchmark", name).factory, "stages", STAGES)) & set(stages)
    } or specs


def build_benchmarks(
    spec: str, selection: Selection, environment: Environment, stage: Stage | None = None
) -> dict[str, Benchmark]:
    built = {
        name: environment.build("benchmark", member, selection)
        for name, member in members_at(spec, [stage] if stage else STAGES, environment).items()
    }
    for name, benchmark in built.items():
        try:
            with environment.parts.guard():
                check_benchmark(benchmark)
        except Exception as error:
            raise InputError(f"Cannot run '{name}': {type(error).__name__}: {error}") from error
    return built


def check_benchmark(benchmark: Benchmark) -> None:
    """What would otherwise lose samples, or stop a run halfway."""
    if not isinstance(benchmark, Benchmark):
        raise TypeError("It must derive from memsys.Benchmark.")
    benchmark.shortcuts()
    for texts in (benchmark.metric_descriptions, benchmark.shortcut_descriptions):
        if not isinstance(texts, Mapping) or not all(map(_is_text, [*texts, *texts.values()])):
            raise TypeError("`metric_descriptions` and `shortcut_descriptions` must map names to sentences.")
    if isinstance(benchmark.lower_is_better, str) or not all(map(_is_text, benchmark.lower_is_better)):
        raise TypeError("`lower_is_better` must be a list of the names of metrics.")
    seen = set()
    for episode in benchmark.episodes:
        for probe in episode.probes:
            if not (isinstance(probe.id, str) and isinstance(episode.user, str) and probe.stage in STAGES):
                raise TypeError(f"Ids and users must be strings, and stages one of {', '.join(STAGES)}.")
            if probe.id in seen:
                raise ValueError(f"Two probes have the id '{probe.id}'.")
            seen.add(probe.id)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and is_utf8(value)


def plan_evaluators(plan: Plan, environment: Environment) -> tuple[list[Evaluator], dict[str, BenchmarkInfo]]:
    specs = list(dict.fromkeys([*plan.backends, *([ORACLE, "none"] if plan.diagnose else ["none"])]))
    for spec in specs:  # Before the data, which may take long to fetch. A bare name may be a shortcut's.
        if not spec.isidentifier() or spec in registry.table("backend"):
            build_system(environment, spec)
    benchmarks = build_benchmarks(plan.benchmark, plan.selection, environment, plan.stage)
    shortcuts = {shortcut for benchmark in benchmarks.values() for shortcut in benchmark.shortcuts()}
    stages = {plan.stage or p.stage for one in benchmarks.values() for e in one.episodes for p in e.probes}
    is_short = all(benchmark.has_short_answers for benchmark in benchmarks.values())
    reader = ActiveReader(
        environment, chosen_reader(environment, is_short) if "generation" in stages else None
    )
    evaluators, infos = [], {}
    for name, benchmark in benchmarks.items():
        if plan.episodes is not None:
            benchmark.episodes = [episode for episode in benchmark.episodes if episode.id in plan.episodes]
        episodes = [_capped(episode, plan.turn_cap) for episode in benchmark.episodes]
        if fallbacks := _reader_fallbacks(reader, episodes, plan.stage):
            benchmark.notes = [*benchmark.notes, *fallbacks]
        systems: dict[str, System] = {}
        ablations, names = [], dict(plan.names)
        for spec in (spec for spec in specs if spec not in shortcuts):
            systems[spec] = system = build_system(environment, spec)
            if plan.diagnose and (found := ablation_for(spec, system, episodes, plan.stage)):
                ablations.append(found[0])
                systems |= found[1]
                if spec in names:
                    names |= {step: step.replace(spec, names[spec], 1) for step in found[1]}
        if reference := benchmark.reference:
            systems.setdefault(reference, build_system(environment, reference))
            for anchor, instruction in benchmark.anchors.items():
                systems[anchor] = Anchor(systems[reference], instruction)
        for shortcut, answer in benchmark.shortcuts().items():
            role: SystemRole = "leak" if shortcut in benchmark.leaks else "shortcut"
            systems[shortcut] = Shortcut(
                answer, role, environment.parts.guard, partial(_has_shortcut, benchmark, shortcut)
            )
        shown = [names.get(spec, spec) for spec in systems]
        for twice in (one for one in shown if shown.count(one) > 1):
            raise InputError(f"Two systems are called '{twice}'. Give each a name of its own.")
        guard = environment.parts.guard_of("benchmark")
        for called, system in zip(shown, systems.values(), strict=True):
            system.prepare(episodes, reader)
            evaluators.append(
                Evaluator(name, benchmark, called, system, reader, plan.budget, environment.seed, guard)
            )
        settings = _settings(name, episodes, plan, environment) | {"reader": reader.name}
        against = systems.get(benchmark.reference or "")
        infos[name] = BenchmarkInfo(
            split=benchmark.split,
            turn_cap=plan.turn_cap,
            headlines=dict(benchmark.headlines),
            systems={
                spec: _system_info(spec, names.get(spec, ""), system, settings, against)
                for spec, system in systems.items()
            },
            ablations=ablations,
            gold_caveat=benchmark.gold_caveat,
            axes={axis: dict(values) for axis, values in benchmark.axes.items()},
            derived=list(benchmark.derived),
            reference=benchmark.reference,
            metric_descriptions=dict(benchmark.metric_descriptions),
            system_descriptions={
                spec: text
                for spec, system in systems.items()
                if (text := benchmark.shortcut_descriptions.get(spec, system.description))
            },
            lower_is_better=list(benchmark.lower_is_better),
        ).renamed(names)
    if plan.diagnose and not any(info.ablations for info in infos.values()):
        caveat = next(iter(benchmarks.values())).gold_caveat
        raise InputError(
            "There is nothing to diagnose: that takes a backend (not a control) that serves the last stage "
            f"of '{plan.benchmark}' or the --stage, and gold memories for that stage. {caveat}".strip()
        )
    return evaluators, infos


def _has_shortcut(benchmark: Benchmark, name: str, probe: Probe) -> bool:
    return probe.stage in benchmark.shortcut_stages.get(name, STAGES) and benchmark.has_shortcuts(probe)


def _reader_fallbacks(reader: ActiveReader, episodes: Sequence[Episode], stage: Stage | None) -> list[str]:
    probes = [probe for episode in episodes for probe in episode.probes if probe.stage == "generation"]
    if not probes or stage not in (None, "generation"):
        return []
    return reader.fallback_notes(
        chooses=any(probe.options for probe in probes),
        by_gain=any(probe.by_gain for probe in probes),
        has_gold_answers=any(probe.gold_answer for probe in probes),
    )


def _settings(
    benchmark: str, episodes: Sequence[Episode], plan: Plan, environment: Environment
) -> dict[str, str]:
    name, _ = registry.parse(benchmark_specs(plan.benchmark)[benchmark])
    known = registry.options("benchmark", name, environment.parts.find("benchmark", name).factory)
    given = sorted(registry.parse(plan.benchmark)[1].items())
    options = [f"{k}={v}" for k, v in given if k not in known or v.lower() != str(known[k].default).lower()]
    settings = {
        "options": ",".join(options),
        "model": environment.model_name,
        "dtype": environment.runtime.dtype,
        "search": environment.runtime.encoder_dtype,
    }
    stages = {plan.stage or probe.stage for episode in episodes for probe in episode.probes}
    return settings | {"budget": str(plan.budget)} if "generation" in stages else settings


def _system_info(
    spec: str, name: str, system: System, settings: dict[str, str], reference: System | None
) -> SystemInfo:
    if system.role in ("shortcut", "leak"):
        settings = {"options": settings["options"]}
    elif not system.within_budget and not (reference and reference.within_budget):
        settings = {key: value for key, value in settings.items() if key != "budget"}
    return SystemInfo(spec=spec, name=name, role=system.role, settings=settings)


def plan_tasks(plan: Plan, evaluators: Sequence[Evaluator]) -> list[Task]:
    """All systems take an episode before any takes the next, so the pace so far predicts the rest."""
    tasks = []
    for name in dict.fromkeys(evaluator.benchmark_name for evaluator in evaluators):
        alike = [evaluator for evaluator in evaluators if evaluator.benchmark_name == name]
        for episode in alike[0].benchmark.episodes:
            wanted = _capped(episode, plan.turn_cap).keeping(lambda probe: plan.stage in (None, probe.stage))
            tasks += [
                (evaluator, wanted.keeping(partial(evaluator.system.serves, wanted))) for evaluator in alike
            ]
    if not (tasks := [(evaluator, episode) for evaluator, episode in tasks if episode.steps]):
        raise InputError(f"'{plan.benchmark}' has nothing to score at the {plan.stage} stage.")
    return tasks


def _capped(episode: Episode, cap: int | None) -> Episode:
    if cap is None:
        return episode
    if any(probe.session for probe in episode.probes):
        raise InputError("--turn-cap cannot cut the turns of a live session. Use the benchmark's max_tokens.")
    steps = [
        replace(step, turns=_capped_turns(step.turns, cap)) if isinstance(step, Observe) else step
        for step in episode.steps
    ]
    return replace(episode, steps=tuple(steps))


def _capped_turns(turns: Sequence[Turn], cap: int) -> Sequence[Turn]:
    def cut() -> tuple[Turn, ...]:
        return tuple(replace(turn, text=turn.text[:cap]) for turn in turns)

    return replace(turns, read=cut) if isinstance(turns, LazyTurns) else cut()
