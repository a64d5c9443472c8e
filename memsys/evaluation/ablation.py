"""The systems that a diagnosis runs: a backend with gold in place of more and more of its stages."""

from collections.abc import Iterable, Iterator, Sequence

from memsys.evaluation.backend_system import BackendSystem
from memsys.evaluation.benchmark import Episode, Load, Observe, Probe, Step
from memsys.evaluation.systems import Outputs, System
from memsys.logs.manifest import AblationStep, GoldAblation
from memsys.logs.samples import STAGES, Stage, SystemRole

ORACLE = "oracle"


class _WithGold(System):
    role: SystemRole = "ablation"

    def __init__(self, backend: BackendSystem, scored_at: Stage) -> None:
        self._backend = backend
        self._scored_at = scored_at
        self.answers_itself = backend.answers_itself

    def why_not(self, episode: Episode, probe: Probe) -> str | None:
        is_diagnosed = probe.stage == self._scored_at and probe.ideal is not None
        return None if is_diagnosed else f"it serves the diagnosis of {self._scored_at}"


class _GoldExtraction(_WithGold):
    """A step of the diagnosis: the backend is handed what a perfect extractor would have found."""

    def play(self, user: str, steps: Iterable[Step], budget: int) -> Outputs:
        return self._backend.play(user, steps, budget, gold_extraction=True)


class _GoldUpdate(_WithGold):
    """A step of the diagnosis: the backend is handed a perfect store, and only has to search it."""

    def play(self, user: str, steps: Iterable[Step], budget: int) -> Outputs:
        return self._backend.play(user, _with_gold_states(steps), budget)


def _with_gold_states(steps: Iterable[Step]) -> Iterator[Step]:
    loaded = None
    for probe in (step for step in steps if isinstance(step, Probe)):
        if probe.state != loaded:
            loaded = probe.state
            yield Load(loaded or ())
        yield probe


def ablation_for(
    spec: str, system: System, episodes: Sequence[Episode], stage: Stage | None
) -> tuple[GoldAblation, dict[str, System]] | None:
    """The ablation and its new systems. A stage that cannot be given gold shares the next one's step."""
    asked = [(episode, probe) for episode in episodes for probe in episode.probes]
    last = stage or max((probe.stage for _, probe in asked), key=STAGES.index)
    probes = [p for e, p in asked if p.stage == last and p.ideal is not None and system.serves(e, p)]
    if not probes or not isinstance(system, BackendSystem):
        return None
    observed = [step for episode in episodes for step in episode.steps if isinstance(step, Observe)]
    observed += [probe.unanswered() for _, probe in asked if probe.session]
    substitutes: dict[Stage, System] = {}
    if system.updates and all(step.extracted is not None for step in observed):
        substitutes["extraction"] = _GoldExtraction(system, last)
    if system.loads and all(probe.state is not None for probe in probes):
        substitutes["update"] = _GoldUpdate(system, last)
    # Generation is the reader's stage. Memories that are only loaded were never extracted or updated.
    first = 0 if observed else STAGES.index("retrieval")
    in_play = [stage for stage in STAGES[first : STAGES.index(last) + 1] if stage != "generation"]
    ablation_steps, systems = [], {}
    pending: list[Stage] = []
    for stage in in_play[:-1]:
        pending.append(stage)
        if stage in substitutes:
            systems[name := f"{spec} + gold {stage}"] = substitutes[stage]
            ablation_steps.append(AblationStep(system=name, stages=pending))
            pending = []
    ablation_steps.append(AblationStep(system=ORACLE, stages=[*pending, *in_play[-1:]]))
    return GoldAblation(system=spec, scored_at=last, steps=ablation_steps), systems
