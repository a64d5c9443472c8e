"""The swappable parts, and the abilities that they may add. A part needs no base class: having the members
is enough. Each is constructed as `Class(context, **options)`.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol, TypeGuard, TypeVar

from typing_extensions import get_protocol_members

from memsys.records import Change, Hit, Memory, ReaderInput, Turn

Ability = TypeVar("Ability")


def supports(part: object, ability: type[Ability]) -> TypeGuard[Ability]:
    """From Python 3.12 on, `isinstance` would miss what a wrapper passes on through `__getattr__`."""
    return all(getattr(part, name, None) is not None for name in get_protocol_members(ability))


class Backend(Protocol):
    """One user's memory. Any of its methods may be `async`."""

    def observe(self, turns: Sequence[Turn]) -> None:
        """Take new turns: a whole session, or one exchange of a live one."""

    def memories(self) -> list[Memory]:
        """What is held to be true now, oldest first."""

    def recall(self, query: str, budget: int) -> list[Memory]:
        """The memories for a query, best first. The reader keeps those that fit in `budget` tokens."""


class SupportsLoad(Backend, Protocol):
    def load(self, memories: Sequence[Memory]) -> None:
        """Set the state verbatim."""


class SupportsUpdate(Backend, Protocol):
    def update(self, memories: Sequence[Memory]) -> None:
        """Merge the memories as if they had been extracted."""


class SupportsHistory(Backend, Protocol):
    def history(self) -> list[Memory]:
        """The memories that were replaced or retracted."""


class RecallsMore(Backend, Protocol):
    def recallable(self) -> list[Memory]:
        """All that `recall` can give, if that is more than `memories`, such as the assistant's turns."""


class SupportsRestore(Backend, Protocol):
    def restore(self, memories: Sequence[Memory], turns: Sequence[Turn]) -> None:
        """Take back the past and present memories, and the journal. Otherwise a store replays the journal."""


class SupportsTime(Backend, Protocol):
    def set_time(self, time: datetime | None) -> None:
        """When the next `recall` or `memories` is asked. None if that is not known."""


class WritesLater(Backend, Protocol):
    def wait_until_searchable(self) -> None:
        """Return when all that it was given can be listed and recalled."""


class AnswersItself(Backend, Protocol):
    def answer_query(self, given: ReaderInput) -> str:
        """Reply in place of the run's reader. `given.memories` are all that `recall` gave."""


class RunsSideBySide(Protocol):
    users_at_once: int
    """The most instances that may be open at one time."""


class SupportsClose(Protocol):
    def close(self) -> None:
        """Free outside state."""


class HasStages(Protocol):
    stages: Sequence[str]
    """The stages that the backend serves. It is n/a at the others."""


class HasNotes(Protocol):
    notes: Sequence[str]
    """For the report."""


class AppendsOnly(Protocol):
    appends_only: bool
    """If true, a store may hand new turns to an instance of the backend that lacks the earlier ones."""


class Extractor(Protocol):
    def extract(self, turns: Sequence[Turn]) -> list[Memory]:
        """The memories that the turns hold, in the order in which they were said."""


class ResumingExtractor(Extractor, Protocol):
    def resume(self, turns: Sequence[Turn]) -> None:
        """A store has been opened again, and these turns came before the next ones."""


class UpdatingExtractor(Extractor, Protocol):
    def changes(self, turns: Sequence[Turn], current: Sequence[Memory]) -> list[Change] | None:
        """Do the updater's work too. None leaves these turns to `extract` and the updater."""


class Updater(Protocol):
    def decide(self, new: Memory, current: Sequence[Memory]) -> Change: ...


class Retriever(Protocol):
    def index(self, texts: Sequence[str]) -> None:
        """Make these the texts to search, in place of any earlier ones."""

    def search(self, query: str, k: int) -> list[Hit]:
        """Up to `k` hits, best first."""


class ReadsLabels(Protocol):
    reads_labels: bool
    """If true, the retriever is given each memory's text with its label in front."""


class CountsTokens(Protocol):
    def count_tokens(self, text: str) -> int:
        """The unit of the budget."""


class Reader(CountsTokens, Protocol):
    """Answers for all systems of a run, so that only the memory differs between them."""

    def answer(self, given: ReaderInput) -> str: ...


class SupportsLikelihood(Reader, Protocol):
    def likelihood(self, given: ReaderInput, answer: str) -> float:
        """The log-probability per token that it gives to this answer. `answer_gain` needs it."""


def reads_labels(retriever: Retriever) -> bool:
    return supports(retriever, ReadsLabels) and retriever.reads_labels


def close(backend: Backend) -> None:
    if supports(backend, SupportsClose):
        backend.close()


def past_and_present(backend: Backend) -> list[Memory]:
    return [*(backend.history() if supports(backend, SupportsHistory) else ()), *backend.memories()]
