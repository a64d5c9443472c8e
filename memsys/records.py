"""What passes between a benchmark, a backend and its parts."""

import hashlib
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Literal, NamedTuple

MemoryType = Literal["direct", "indirect"]
"""Whether the user stated a memory ("direct") or a system inferred it ("indirect")."""
Action = Literal["retain", "add", "modify", "delete"]
"""What an updater can do with a new memory. See `Change`."""


@dataclass(frozen=True, slots=True)
class Turn:
    """One message of a conversation. Turns are what a backend is given to remember."""

    id: str
    """Identifies the turn. A memory cites it in `Memory.evidence`."""
    role: Literal["user", "assistant"]
    """Who wrote it."""
    text: str
    """The message itself."""
    session: str = ""
    """The id of the conversation that it belongs to."""
    time: datetime | None = None
    """When it was written, if that is known."""
    speaker: str | None = None
    """The speaker's name, where the role alone does not say who spoke."""


@dataclass(frozen=True, slots=True)
class Memory:
    """One item that a backend remembers: a fact, a chunk of dialogue or a line of a summary.

    Only `id` and `value` are required. A memory is immutable, so change one with `dataclasses.replace`.
    """

    id: str
    """Identifies it among one user's memories. `stable_id` makes an id that is the same in every run."""
    value: str
    """The text, which the reader sees and the benchmark scores."""
    type: MemoryType = "direct"
    """Direct if the user said so, and indirect if it was inferred."""
    label: str = "UNMAPPED"
    """Its category, by default one of AlpsBench's. `UNMAPPED` means that it has none."""
    confidence: float | None = None
    """How sure the extractor is of it, if the extractor says so."""
    evidence: tuple[str, ...] = ()
    """The ids of the turns that it came from. Metrics such as evidence recall need them."""
    time: datetime | None = None
    """When it was said, not when it was stored."""
    speaker: str | None = None
    """Who said it."""
    superseded_by: str | None = None
    """The id of the memory that replaced or retracted it."""

    @classmethod
    def from_turn(cls, turn: Turn, text: str, part: int = 0) -> "Memory":
        """Make a memory of `text`, with the turn as its evidence, and with the turn's time and speaker.

        If one turn gives the same text twice, pass a different `part` for each, so that their ids differ.
        """
        speaker = turn.speaker or turn.role
        return cls(stable_id(turn.id, part, text), text, evidence=(turn.id,), time=turn.time, speaker=speaker)


@dataclass(frozen=True, slots=True)
class Change:
    """What an updater has decided to do with one new memory."""

    action: Action
    """`add` stores the new memory. `retain` keeps the target, which already says the same. `modify` replaces
    the target with the new memory, and `delete` retracts the target."""
    memory: Memory
    """The new memory."""
    target: str | None = None
    """The id of an existing memory. Every action except `add` needs one."""


class Hit(NamedTuple):
    """One search result of a retriever."""

    position: int
    """The index of the text in the list that was given to `Retriever.index`."""
    score: float
    """How well the text matches the query. Higher is better."""


class Message(NamedTuple):
    """One message of a prompt for a language model."""

    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class ReaderInput:
    """Everything that a reader is given to answer one question. It never says which answer is right."""

    query: str
    """The user's question or request."""
    memories: Sequence[Memory] = ()
    """What the backend recalled, best first, and already cut to the token budget."""
    _: KW_ONLY
    instruction: str = ""
    """How the benchmark wants the question answered, such as in a few words."""
    is_short: bool = False
    """Whether the answer is a few words, and `instruction` asks for nothing more than that."""
    options: tuple[str, ...] = ()
    """The choices of a multiple-choice question. If there are any, the answer must be one of them."""
    per_token: bool = False
    """Whether options are ranked by their mean log-probability per token, rather than by the sum."""
    by_gain: bool = False
    """Whether options are ranked by how much the memories raise their log-probability."""
    max_tokens: int = 256
    """The longest reply that may be written, in tokens."""
    in_view: Sequence[Turn] = ()
    """In a live session, the latest turns, which the reader sees word for word."""
    time: datetime | None = None
    """When the query is asked, if that is known."""


def stable_id(*parts: object) -> str:
    """Return a hash of the arguments, as an id that is the same in every run."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=8).hexdigest()


FORGET = "Constraints_and_Boundaries/Do_Not_Remember"
"""The label of a memory that is a request to forget another one."""
