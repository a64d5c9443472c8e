"""A backend as a row of a table: what it is given and asked, and what that costs."""

import reprlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from memsys.analysis.definitions import summary_of
from memsys.environment import Environment
from memsys.errors import Failure, InputError, SetupError, first_problem
from memsys.evaluation.benchmark import Episode, LazyTurns, Load, Observe, Output, Probe, Question, Step
from memsys.evaluation.systems import Outputs, System
from memsys.hosting import Host, in_a_fitting_thread, is_same
from memsys.io.text import utf8_size
from memsys.logs.samples import QUERY_STAGES, STAGES
from memsys.protocols import (
    AnswersItself,
    Backend,
    HasNotes,
    HasStages,
    SupportsLoad,
    SupportsTime,
    SupportsUpdate,
    WritesLater,
    close,
    supports,
)
from memsys.records import Memory
from memsys.runtime import usage
from memsys.runtime.parts import cannot_construct
from memsys.runtime.timeouts import Guard

_NO_BUDGET = 1_000_000  # Retrieval scores the whole ranking.
_FEW_MEMORIES = 50
_MEMORIES = TypeAdapter(list[Memory])


class BackendSystem(System):
    """A new instance of the backend for each episode. It gets turns, memories and queries, and no more."""

    def __init__(self, environment: Environment, host: Host, example: Backend, description: str) -> None:
        self._description = description
        self._guard, self._host = environment.parts.guard, host
        self._stages = example.stages if supports(example, HasStages) else STAGES
        self.notes = list(map(str, example.notes)) if supports(example, HasNotes) else []
        self.loads = supports(example, SupportsLoad)
        self.updates = supports(example, SupportsUpdate)
        self.answers_itself = supports(example, AnswersItself)
        with suppress(Exception), self._guard():  # Each episode's own `close` reports it.
            close(example)

    @property
    def description(self) -> str:
        return self._description

    def why_not(self, episode: Episode, probe: Probe) -> str | None:
        if probe.stage not in self._stages:
            return f"it supports only {', '.join(self._stages)}"
        if not self.loads and any(isinstance(step, Load) for step in episode.steps):
            return "the benchmark starts from given memories, and it has no `load`"
        return None

    def play(self, user: str, steps: Iterable[Step], budget: int, gold_extraction: bool = False) -> Outputs:
        with self._host.place():
            with self._guard():
                backend = self._host.open()
            try:
                yield from _played(backend, steps, budget, gold_extraction, self._guard)
            except GeneratorExit:  # This is how an episode ends.
                pass
            except BaseException:
                with suppress(Exception), self._guard():  # What went wrong first is the cause.
                    close(backend)
                raise
            with self._guard():
                close(backend)


def build_system(environment: Environment, spec: str) -> System:
    """Also proves, before a run starts, that the SPEC can be built."""
    parts = environment.parts
    try:
        factory = parts.find("backend", spec).factory
        if isinstance(factory, type) and issubclass(factory, System):  # A control, which may see gold.
            control: System = parts.build("backend", spec, environment)
            return control
        host = Host(environment, spec)
        with parts.guard():
            example = in_a_fitting_thread(host.open)
            if spec in parts.defined and not isinstance(factory, type):
                if is_same(second := host.open(), example):
                    raise InputError(f"{spec} gives the same backend each time. Each user needs a new one.")
                close(second)
    except InputError:
        raise
    except Exception as error:
        raise cannot_construct(spec, error) from error
    return BackendSystem(environment, host, example, summary_of(factory))


def _played(backend: Any, steps: Iterable[Step], budget: int, gold_extraction: bool, guard: Guard) -> Outputs:
    logged: dict[str, Memory] = {}
    has_news = False  # Loaded memories are the benchmark's own, and would swamp the log.
    is_lazy = has_written = False
    for step in steps:
        if not isinstance(step, Probe):
            _write(backend, step, gold_extraction, guard)
            has_written = True
            if isinstance(step, Observe):
                has_news, is_lazy = True, isinstance(step.turns, LazyTurns)
            continue
        if has_written and supports(backend, WritesLater):
            with guard(), usage.timing("writes", continues=True):
                backend.wait_until_searchable()
        has_written = False
        output = _ask(backend, step, budget, guard)
        if has_news and step.stage in QUERY_STAGES and isinstance(output, Output):
            only = {t for memory in step.ideal or () for t in memory.evidence} if is_lazy else None
            output, has_news = _with_changes(output, backend, logged, guard, only), False
        yield output


def _write(backend: Any, step: Observe | Load, gold_extraction: bool, guard: Guard) -> None:
    given: list[Any]
    if isinstance(step, Load):
        method, given = backend.load, list(step.memories)
    elif gold_extraction:
        method, given = backend.update, list(step.extracted or ())
    else:  # Without `iter`, `list` asks for the length, which reads lazy turns again.
        method, given = backend.observe, list(iter(step.turns))
    with guard(), usage.timing("writes"):
        method(given)


def _ask(backend: Backend, probe: Probe, budget: int, guard: Guard) -> Output | Exception:
    try:
        with guard():
            if supports(backend, SupportsTime):
                backend.set_time(probe.time)
            if probe.stage not in QUERY_STAGES:
                return Output(_noting_size(checked_memories(_listed(backend))))
            with usage.timing("recalls"):
                recalled = backend.recall(probe.query, budget if probe.stage == "generation" else _NO_BUDGET)
            output = Output(checked_memories(recalled))
            if isinstance(probe, Question) and supports(backend, AnswersItself):
                with usage.timing("recalls", continues=True):
                    answer = backend.answer_query(replace(probe.given, memories=tuple(output.memories)))
                return replace(output, answer=_checked_answer(answer, probe.options))
            return output
    except SetupError:
        raise
    except Exception as error:
        return error


def _checked_answer(answer: object, options: Sequence[str]) -> str:
    if not isinstance(answer, str) or (options and answer not in options):
        raise Failure(
            "bad_output", f"Expected {'an option' if options else 'text'}, got {repr(answer)[:100]}."
        )
    return answer.encode(errors="replace").decode()


def _listed(backend: Backend) -> list[Memory]:
    with usage.late_writing():
        return backend.memories()


def _noting_size(memories: list[Memory]) -> list[Memory]:
    usage.hold(usage.Size(len(memories), sum(utf8_size(memory.value) for memory in memories)))
    return memories


def _with_changes(
    output: Output, backend: Backend, logged: dict[str, Memory], guard: Guard, only: set[str] | None
) -> Output:
    """Adds how the backend's memories differ from `logged`, and brings that up to date.

    `only` names turns: unless the memories are few, those that cite none of them are left out.
    """
    try:
        with guard():
            held = {memory.id: memory for memory in _noting_size(list(_listed(backend)))}
        if only is not None and len(held) > _FEW_MEMORIES:
            held = {key: memory for key, memory in held.items() if not only.isdisjoint(memory.evidence)}
        stored = checked_memories([memory for key, memory in held.items() if logged.get(key) != memory])
    except SetupError:
        raise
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
        raise Failure("bad_output", f"Expected a list of Memory, got {reprlib.repr(memories)}.")
    try:
        return _MEMORIES.validate_json(_MEMORIES.dump_json(list(memories), warnings=False, fallback=float))
    except ValidationError as error:
        raise Failure("bad_output", f"Memory {first_problem(error)}.") from None
