"""What a run is asked to do, and the tasks that this comes to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from memsys import registry
from memsys.context import Context
from memsys.errors import InputError
from memsys.evaluation.benchmark import Benchmark, Episode, Observe, Selection
from memsys.evaluation.play import Match
from memsys.evaluation.samples import Stage
from memsys.evaluation.systems import Shortcut, build_system
from memsys.reader import Reader

BACKENDS = ("structured", "embedding", "profile")
BUDGET = 512

Task = tuple[Match, Episode]


@dataclass(frozen=True)
class Plan:
    benchmark: str
    backends: Sequence[str] = BACKENDS
    selection: Selection = Selection()  # noqa: RUF009 (frozen)
    stage: Stage | None = None
    budget: int = BUDGET
    turn_cap: int | None = None


def benchmark_specs(spec: str) -> dict[str, str]:
    """SPECs by benchmark name. The name of a family, such as `alpsbench`, stands for all its members."""
    name, _ = registry.parse(spec)
    known = registry.table("benchmark")
    family = [member for member in known if member.startswith(f"{name.lower()}/")]
    names = family or [name.lower() if name.lower() in known else name]
    return {member: member + spec.strip()[len(name) :] for member in names}


def plan_matches(plan: Plan, context: Context) -> list[Match]:
    specs = list(dict.fromkeys([*plan.backends, "none"]))
    for spec in specs:  # Before the data, which may take long to fetch.
        build_system(context, spec)
    matches = []
    for name, spec in benchmark_specs(plan.benchmark).items():
        benchmark: Benchmark = context.build("benchmark", spec, plan.selection)
        systems = {spec: build_system(context, spec) for spec in specs}
        systems |= {shortcut: Shortcut(answer) for shortcut, answer in benchmark.shortcuts().items()}
        episodes = [_capped(episode, plan.turn_cap) for episode in benchmark.episodes]
        for system_name, system in systems.items():
            system.prepare(episodes)
            matches.append(Match(name, benchmark, system_name, system, Reader(context), plan.budget))
    return matches


def plan_tasks(plan: Plan, matches: Sequence[Match]) -> list[Task]:
    """All systems take an episode before any takes the next, so the pace so far predicts the rest."""
    tasks = []
    for name in dict.fromkeys(match.benchmark_name for match in matches):
        rivals = [match for match in matches if match.benchmark_name == name]
        for episode in rivals[0].benchmark.episodes:
            wanted = _capped(episode, plan.turn_cap).keeping(lambda probe: plan.stage in (None, probe.stage))
            tasks += [(match, wanted.keeping(partial(match.system.serves, wanted))) for match in rivals]
    if not (tasks := [(match, episode) for match, episode in tasks if episode.steps]):
        raise InputError(f"'{plan.benchmark}' has nothing to score at the {plan.stage} stage.")
    return tasks


def _capped(episode: Episode, cap: int | None) -> Episode:
    if cap is None:
        return episode
    steps = [
        Observe(tuple(replace(turn, text=turn.text[:cap]) for turn in step.turns))
        if isinstance(step, Observe)
        else step
        for step in episode.steps
    ]
    return replace(episode, steps=tuple(steps))
