"""What passes between a benchmark, a backend and its parts."""

import hashlib
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Literal, NamedTuple

MemoryType = Literal["direct", "indirect"]
Action = Literal["retain", "add", "modify", "delete"]


@dataclass(frozen=True, slots=True)
class Turn:
    id: str
    role: Literal["user", "assistant"]
    text: str
    session: str = ""
    time: datetime | None = None
    speaker: str | None = None
    """A name, where the role alone does not say who spoke."""


@dataclass(frozen=True, slots=True)
class Memory:
    id: str
    value: str
    type: MemoryType = "direct"
    """Direct if the user said so, indirect if it was inferred."""
    label: str = "UNMAPPED"
    confidence: float | None = None
    evidence: tuple[str, ...] = ()
    """Ids of the turns that it rests on."""
    time: datetime | None = None
    """When it was said, not when it was stored."""
    speaker: str | None = None
    superseded_by: str | None = None
    """Id of the memory that replaced or retracted it."""

    @classmethod
    def from_turn(cls, turn: Turn, text: str, part: int = 0) -> "Memory":
        """The turn's own words, or one part of them, as a memory."""
        speaker = turn.speaker or turn.role
        return cls(stable_id(turn.id, part, text), text, evidence=(turn.id,), time=turn.time, speaker=speaker)


@dataclass(frozen=True, slots=True)
class Change:
    """What an updater does with one new memory. All actions but `add` name an existing one as `target`."""

    action: Action
    memory: Memory
    target: str | None = None


class Hit(NamedTuple):
    position: int
    """Where the text stood in the list that was indexed."""
    score: float


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class ReaderInput:
    """All that a reader is told. It holds no gold."""

    query: str
    memories: Sequence[Memory] = ()
    """What the backend recalled, best first, already cut to the budget."""
    _: KW_ONLY
    instruction: str = ""
    """How the benchmark wants it answered, such as in few words."""
    is_short: bool = False
    """Whether the answer is a few words, and the instruction says no more than that."""
    options: tuple[str, ...] = ()
    """If there are any, the answer must be one of them."""
    per_token: bool = False
    """Whether options compete by their mean log-probability per token, rather than by the sum."""
    by_gain: bool = False
    """Whether an option counts by how much the memories raise its log-probability."""
    max_tokens: int = 256
    in_view: Sequence[Turn] = ()
    """The latest turns of a live session."""
    time: datetime | None = None
    """When the query is asked, if that is known."""


def stable_id(*parts: object) -> str:
    """A repeatable id that says nothing about its parts."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=8).hexdigest()


FORGET = "Constraints_and_Boundaries/Do_Not_Remember"
"""The label of a memory that takes another back."""
