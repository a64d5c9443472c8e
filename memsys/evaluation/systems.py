"""Everything that can be a row of a table: a backend, a control or a shortcut."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace

from pydantic import TypeAdapter, ValidationError

from memsys.environment import Environment
from memsys.errors import Failure, InputError, first_problem
from memsys.evaluation.benchmark import Episode, LazyTurns, Load, Observe, Output, Probe, Step
from memsys.logs.samples import QUERY_STAGES, STAGES, SystemRole
from memsys.protocols import (
    Backend,
    HasNotes,
    HasStages,
    Reader,
    SupportsLoad,
    SupportsTime,
    SupportsUpdate,
    close,
    supports,
)
from memsys.records import Memory
from memsys.runtime import usage
from memsys.runtime.parts import cannot_construct
from memsys.runtime.timeouts import Guard

Outputs = Generator[Output | Exception, None, None]

_NO_BUDGET = 1_000_000  # Retrieval scores the whole ranking.
_FEW_MEMORIES = 50
_MEMORIES = TypeAdapter(list[Memory])


class System(ABC):
    role: SystemRole = "backend"
    within_budget = True
    instruction = ""
    notes: Sequence[str] = ()
    """For the report."""

    def serves(self, episode: Episode, probe: Probe) -> bool:
        return self.why_not(episode, probe) is None

    def why_not(self, episode: Episode, probe: Probe) -> str | None:
        """Why it is n/a here, if it is."""
        return None

    def prepare(self, episodes: Sequence[Episode], reader: Reader) -> None:  # noqa: B027
        """See all of a benchmark's episodes before playing any."""

    @abstractmethod
    def play(self, user: str, steps: Iterable[Step], budget: int) -> Outputs:
        """An output, or the reason for having none, for each probe. Raising fails all that remain.

        It must not read ahead: in a live session, the steps after a probe depend on its output.
        """


class Shortcut(System):
    def __init__(
        self,
        answer: Callable[[Probe], Output],
        role: SystemRole,
        guard: Guard = nullcontext,
        applies: Callable[[Probe], bool] = lambda probe: True,
    ) -> None:
        self._answer, self._guard, self._applies = answer, guard, applies
        self.role = role

    def why_not(self, episode: Episode, probe: Probe) -> str | None:
        return None if self._applies(probe) else "the shortcut does not apply to such probes"

    def play(self, user: str, steps: Iterable[Step], budget: int) -> Outputs:
        for probe in (step for step in steps if isinstance(step, Probe)):
            with self._guard():
                output = self._answer(probe)
            if not isinstance(output, Output):
                raise Failure("bad_output", f"Expected an Output, got {repr(output)[:100]}.")
            yield output


class Anchor(System):
    """Another system's memory. Its reader gets a further instruction."""

    role: SystemRole = "anchor"

    def __init__(self, system: System, instruction: str) -> None:
        self._system = system
        self.within_budget = system.within_budget
        self.instruction = instruction

    def why_not(self, episode: Episode, probe: Probe) -> str | None:
        return self._system.why_not(episode, probe)

    def play(self, user: str, steps: Iterable[Step], budget: int) -> Outputs:
        return self._system.play(user, steps, budget)


class BackendSystem(System):
    """A new instance of the backend for each episode. It gets turns, memories and queries, and no more."""

    def __init__(self, environment: Environment, spec: str, example: Backend) -> None:
        self._environment = environment
        self._spec = spec
        self._stages = example.stages if supports(example, HasStages) else STAGES
        self.notes = list(map(str, example.notes)) if supports(example, HasNotes) else []
        self.loads = supports(example, SupportsLoad)
        self.updates = supports(example, SupportsUpdate)
        with suppress(Exception), environment.parts.guard():  # Each episode's own `close` reports it.
            close(example)

    def why_not(self, episode: Episode, probe: Probe) -> str | None:
        if probe.stage not in self._stages:
            return f"its stages are {', '.join(self._stages)}"
        if not self.loads and any(isinstance(step, Load) for step in episode.steps):
            return "the benchmark starts from given memories, and it has no `load`"
        return None

    def play(self, user: str, steps: Iterable[Step], budget: int, gold_extraction: bool = False) -> Outputs:
        backend, guard = self._environment.build("backend", self._spec), self._environment.parts.guard
        logged: dict[str, Memory] = {}
        has_news = False  # Loaded memories are the benchmark's own, and would swamp the log.
        is_lazy = False
        try:
            for step in steps:
                if isinstance(step, Observe):
                    with guard():
                        if gold_extraction:
                            backend.update(list(step.extracted or ()))
                        else:
                            # Without `iter`, `list` asks for the length, which reads lazy turns again.
                            backend.observe(list(iter(step.turns)))
                    has_news, is_lazy = True, isinstance(step.turns, LazyTurns)
                elif isinstance(step, Load):
                    with guard():
                        backend.load(list(step.memories))
                else:
                    output = _ask(backend, step, budget, guard)
                    if has_news and step.stage in QUERY_STAGES and isinstance(output, Output):
                        only = (
                            {t for memory in step.ideal or () for t in memory.evidence} if is_lazy else None
                        )
                        output, has_news = _with_changes(output, backend, logged, guard, only), False
                    yield output
        finally:
            with guard():
                close(backend)


def build_system(environment: Environment, spec: str) -> System:
    """Also proves, before a run starts, that the SPEC can be built."""
    parts = environment.parts
    try:
        factory = parts.find("backend", spec).factory
        if isinstance(factory, type) and issubclass(factory, System):  # A control, which may see gold.
            control: System = parts.build("backend", spec, environment)
            return control
        example = environment.build("backend", spec)
        if spec in parts.defined and not isinstance(factory, type):
            if (second := environment.build("backend", spec)) is example:
                raise InputError(f"{spec} gives the same backend each time. Each user needs a new one.")
            close(second)
    except InputError:
        raise
    except Exception as error:
        raise cannot_construct(spec, error) from error
    return BackendSystem(environment, spec, example)


def _ask(backend: Backend, probe: Probe, budget: int, guard: Guard) -> Output | Exception:
    try:
        with guard():
            if supports(backend, SupportsTime):
                backend.set_time(probe.time)
            if probe.stage not in QUERY_STAGES:
                return Output(checked_memories(backend.memories()))
            return Output(
                checked_memories(
                    backend.recall(probe.query, budget if probe.stage == "generation" else _NO_BUDGET)
                )
            )
    except Exception as error:
        return error


def _with_changes(
    output: Output, backend: Backend, logged: dict[str, Memory], guard: Guard, only: set[str] | None
) -> Output:
    """Adds how the backend's memories differ from `logged`, and brings that up to date.

    `only` names turns: unless the memories are few, those that cite none of them are left out.
    """
    try:
        with guard():
            held = {memory.id: memory for memory in backend.memories()}
        if only is not None and len(held) > _FEW_MEMORIES:
            held = {key: memory for key, memory in held.items() if not only.isdisjoint(memory.evidence)}
        stored = checked_memories([memory for key, memory in held.items() if logged.get(key) != memory])
    except Exception:  # They are listed only for the report, so this must not cost the answer.
        usage.count("memories_not_listed")
        return output
    dropped = [key for key in logged if key not in held]
    logged.clear()
    logged.update(held)
    return replace(output, stored=stored, dropped=dropped)


def checked_memories(memories: Sequence[Memory]) -> list[Memory]:
    """A copy that is sure to be read back from the log, whatever a plug-in put in it."""
    if not isinstance(memories, list | tuple) or not all(isinstance(memory, Memory) for memory in memories):
        raise Failure("bad_output", f"Expected a list of Memory, got {repr(memories)[:100]}.")
    try:
        return _MEMORIES.validate_json(_MEMORIES.dump_json(list(memories), warnings=False, fallback=float))
    except ValidationError as error:
        raise Failure("bad_output", f"Memory {first_problem(error)}.") from None
