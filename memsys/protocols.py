"""The protocols of the swappable parts, and of the optional abilities that a part may add.

A part needs no base class: having the members is enough. It is constructed as `Class(context, **options)`.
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
    """The memory of one user, which is the system under test. Any of its methods may be `async`."""

    def observe(self, turns: Sequence[Turn]) -> None:
        """Take in new turns: a whole session, or one exchange of a live session."""

    def memories(self) -> list[Memory]:
        """Return what the backend now believes about the user, oldest first."""

    def recall(self, query: str, budget: int) -> list[Memory]:
        """Return the memories that are relevant to a query, best first.

        The backend need not count tokens: the reader is given the leading memories that fit in `budget`
        tokens. At the retrieval stage, which scores the whole ranking, `budget` is very large.
        """


class SupportsLoad(Backend, Protocol):
    """A backend that can start from given memories, as AlpsBench's update and retrieval tasks require."""

    def load(self, memories: Sequence[Memory]) -> None:
        """Replace the backend's state with exactly these memories."""


class SupportsUpdate(Backend, Protocol):
    """A backend that can update without extracting, so that a diagnosis can tell the two stages apart."""

    def update(self, memories: Sequence[Memory]) -> None:
        """Merge these memories into the state, as if the backend had extracted them."""


class SupportsHistory(Backend, Protocol):
    """A backend that keeps its outdated memories, so that a store can show them."""

    def history(self) -> list[Memory]:
        """Return the memories that were replaced or retracted."""


class RecallsMore(Backend, Protocol):
    """A backend that can recall more than `memories` lists, such as the assistant's turns."""

    def recallable(self) -> list[Memory]:
        """Return everything that `recall` could return, so that a store can show the user all that is
        kept."""


class SupportsRestore(Backend, Protocol):
    """A backend that a store can reopen from its saved memories, without observing every turn again."""

    def restore(self, memories: Sequence[Memory], turns: Sequence[Turn]) -> None:
        """Rebuild the state from the saved memories, both current and outdated, and the saved turns."""


class SupportsTime(Backend, Protocol):
    """A backend that needs to know when a question is asked."""

    def set_time(self, time: datetime | None) -> None:
        """Receive the time of the next call of `recall` or `memories`, or None if it is not known."""


class WritesLater(Backend, Protocol):
    """A backend that writes in the background."""

    def wait_until_searchable(self) -> None:
        """Block until everything that the backend was given can be listed and recalled."""


class AnswersItself(Backend, Protocol):
    """A backend that writes its own replies, as an agent does."""

    def answer_query(self, given: ReaderInput) -> str:
        """Reply in place of the run's reader. `given.memories` holds all that `recall` returned."""


class RunsSideBySide(Protocol):
    """A backend that sets how many users are run concurrently."""

    users_at_once: int
    """The largest number of instances that may be open at one time."""


class SupportsClose(Protocol):
    """A backend that has something to clean up."""

    def close(self) -> None:
        """Release outside resources, such as connections or this user's data in a service."""


class HasStages(Protocol):
    """A backend that should be scored at some stages only."""

    stages: Sequence[str]
    """The stages that the backend supports. It is n/a at the others."""


class HasNotes(Protocol):
    """A backend that has something to tell whoever reads its results."""

    notes: Sequence[str]
    """Sentences to show in the report."""


class AppendsOnly(Protocol):
    appends_only: bool
    """If true, a store may hand new turns to an instance of the backend that lacks the earlier ones."""


class Extractor(Protocol):
    """The part of the `structured` backend that finds memories in turns."""

    def extract(self, turns: Sequence[Turn]) -> list[Memory]:
        """Return the memories that the turns contain, in the order in which they were said."""


class ResumingExtractor(Extractor, Protocol):
    def resume(self, turns: Sequence[Turn]) -> None:
        """A store has been opened again, and these turns came before the next ones."""


class UpdatingExtractor(Extractor, Protocol):
    def changes(self, turns: Sequence[Turn], current: Sequence[Memory]) -> list[Change] | None:
        """Do the updater's work too. None leaves these turns to `extract` and the updater."""


class Updater(Protocol):
    """The part of the `structured` backend that merges each new memory with the existing ones."""

    def decide(self, new: Memory, current: Sequence[Memory]) -> Change:
        """Decide whether `new` is added, or repeats, replaces or retracts one of the `current` memories."""


class Retriever(Protocol):
    """A search index over texts. A backend gets one from `context.build("retriever", spec)`."""

    def index(self, texts: Sequence[str]) -> None:
        """Index these texts, in place of any earlier ones."""

    def search(self, query: str, k: int) -> list[Hit]:
        """Return up to `k` hits, best first."""


class ReadsLabels(Protocol):
    reads_labels: bool
    """If true, the retriever is given each memory's text with its label in front."""


class CountsTokens(Protocol):
    def count_tokens(self, text: str) -> int:
        """Return the length of a text in the tokens that the budget is measured in."""


class Reader(CountsTokens, Protocol):
    """Answers a question from recalled memories.

    One reader answers for all the systems of a run, so that only the memory differs between them.
    """

    def answer(self, given: ReaderInput) -> str:
        """Return the reply. If `given.options` is not empty, the reply must be one of them."""


class SupportsLikelihood(Reader, Protocol):
    """A reader that can score a given answer, which the metric `answer_gain` requires."""

    def likelihood(self, given: ReaderInput, answer: str) -> float:
        """Return the mean log-probability per token that the reader gives to this answer."""


def reads_labels(retriever: Retriever) -> bool:
    return supports(retriever, ReadsLabels) and retriever.reads_labels


def close(backend: Backend) -> None:
    if supports(backend, SupportsClose):
        backend.close()


def past_and_present(backend: Backend) -> list[Memory]:
    return [*(backend.history() if supports(backend, SupportsHistory) else ()), *backend.memories()]
