"""Systems that show what a score means: its floor, its ceiling, and what needs no memory design."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from pydantic import PositiveInt

from memsys.context import Context
from memsys.environment import Environment
from memsys.errors import InputError
from memsys.evaluation.backend_system import build_system
from memsys.evaluation.benchmark import Episode, Load, Observe, Output, Probe, Step
from memsys.evaluation.systems import Outputs, Shortcut, System
from memsys.logs.samples import SystemRole
from memsys.protocols import Reader
from memsys.readers.budget import fit
from memsys.records import Memory, stable_id


class NoMemory(Shortcut):
    """A control that remembers nothing, to show the score without memory. It always runs."""

    within_budget = False

    def __init__(self, context: Context) -> None:
        super().__init__(lambda probe: Output(), "control")


class Oracle(Shortcut):
    """A reference that is handed the gold memories, to show what a perfect memory would score."""

    def __init__(self, context: Context) -> None:
        super().__init__(lambda probe: Output(probe.ideal or ()), "reference")

    def why_not(self, episode: Episode, probe: Probe) -> str | None:
        return "the data has no gold memories" if probe.ideal is None else None


class FullHistory(System):
    """A reference with no memory system: the reader sees the latest part of the raw dialogue.

    That is `cap` tokens, whatever the backends' budget.
    """

    role: SystemRole = "reference"
    within_budget = False

    def __init__(self, context: Context, cap: PositiveInt = 4096) -> None:
        self._cap = cap

    def prepare(self, episodes: Sequence[Episode], reader: Reader) -> None:
        self._reader = reader

    def why_not(self, episode: Episode, probe: Probe) -> str | None:
        return None if probe.stage == "generation" else "it has no memory, and only fills the reader's prompt"

    def play(self, user: str, steps: Iterable[Step], budget: int) -> Outputs:
        history: list[Memory] = []
        for step in steps:
            if isinstance(step, Observe):
                history += [Memory.from_turn(turn, turn.text) for turn in step.turns]
            elif isinstance(step, Load):
                history = list(step.memories)
            else:
                yield Output(fit(self._reader, history[::-1], self._cap)[::-1])


class Shuffled(System):
    """A control in which a backend gets another user's history, to show the score with wrong memories."""

    role: SystemRole = "control"

    def __init__(self, context: Environment, backend: str = "embedding") -> None:
        self._system = build_system(context, backend)
        if isinstance(self._system, Oracle | Shuffled):
            raise InputError(f"'shuffled' needs a backend that reads the history, not '{backend}'.")
        self.within_budget = self._system.within_budget
        self.answers_itself = self._system.answers_itself
        self._seed = context.seed
        self._donors: dict[str, list[Episode]] = {}

    def prepare(self, episodes: Sequence[Episode], reader: Reader) -> None:
        self._system.prepare(episodes, reader)
        by_user: dict[str, list[Episode]] = {}
        for episode in episodes:
            by_user.setdefault(episode.user, []).append(episode)
        ring = sorted(by_user, key=lambda user: stable_id(self._seed, "shuffled", user))
        self._donors = {user: by_user[ring[i - 1]] for i, user in enumerate(ring) if len(ring) > 1}

    def why_not(self, episode: Episode, probe: Probe) -> str | None:
        return (
            self._system.why_not(episode, probe)
            if episode.user in self._donors
            else "it needs at least two users"
        )

    def play(self, user: str, steps: Iterable[Step], budget: int) -> Outputs:
        return self._system.play(user, _swapped(steps, self._donors[user]), budget)


def _swapped(steps: Iterable[Step], donors: Sequence[Episode]) -> Iterator[Step]:
    borrowed = None
    for step in steps:
        if isinstance(step, Probe):
            yield step
            continue
        # The donor's episode of the nearest size, such as the one with as many distractors.
        borrowed = borrowed or _history(min(donors, key=lambda d: abs(_size(d.steps[0]) - _size(step))))
        yield from islice(borrowed, 1)


def _history(episode: Episode) -> Iterator[Step]:
    for step in episode.steps:
        if not isinstance(step, Probe):
            yield step
        elif step.session:
            yield step.unanswered()


def _size(step: Step) -> int:
    return len(step.memories) if isinstance(step, Load) else 0
