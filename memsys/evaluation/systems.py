"""What can be a row of a table: a backend, a control or a shortcut."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import nullcontext

from memsys.analysis.definitions import summary_of
from memsys.errors import Failure
from memsys.evaluation.benchmark import Episode, Output, Probe, Step
from memsys.logs.samples import SystemRole
from memsys.protocols import Reader
from memsys.runtime.timeouts import Guard

Outputs = Generator[Output | Exception, None, None]


class System(ABC):
    role: SystemRole = "backend"
    within_budget = True
    answers_itself = False
    instruction = ""
    notes: Sequence[str] = ()
    """For the report."""

    @property
    def description(self) -> str:
        """What the report says about its row."""
        return summary_of(type(self))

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
    """The reference, told to reply at another length. It serves to correct win rates for length."""

    role: SystemRole = "anchor"

    def __init__(self, system: System, instruction: str) -> None:
        self._system = system
        self.within_budget = system.within_budget
        self.answers_itself = system.answers_itself
        self.instruction = instruction

    def why_not(self, episode: Episode, probe: Probe) -> str | None:
        return self._system.why_not(episode, probe)

    def play(self, user: str, steps: Iterable[Step], budget: int) -> Outputs:
        return self._system.play(user, steps, budget)
