"""What every layout is read into."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple
from unicodedata import normalize

from pydantic import BaseModel, model_validator

from memsys.io.dates import read_time
from memsys.records import Turn, stable_id

Speaker = Literal["user", "assistant"]

_ROLES: dict[str, Speaker] = {
    **dict.fromkeys(("user", "human", "me", "you", "customer", "prompter"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "model", "agent", "gpt", "chatgpt"), "assistant"),
    **dict.fromkeys(("claude", "bing", "bard", "gemini"), "assistant"),
}
_TOOLS = ("tool", "function", "function_call", "observation")
_MOST_REASONS = 50


@dataclass(frozen=True)
class Conversation:
    id: str
    turns: tuple[Turn, ...]
    user: str | None = None
    """Whose it is, if the file says."""
    guessed: frozenset[str] = frozenset()
    """The ids of the turns that count as that user's only because they stand below a row of theirs."""


class Skipped(Counter[str]):
    """How many records were left out, by reason."""

    def __init__(self, counts: Mapping[str, int] | None = None) -> None:
        super().__init__(counts)  # A copy or a pickle passes them.
        self.place = ""
        """Where the reader is."""
        self._first: dict[str, str] = {}

    def add(self, reason: str, count: int = 1, detail: str = "") -> None:
        if count:
            reason = reason if reason in self or len(self) < _MOST_REASONS else "another reason"
            self[reason] += count
            first = ": ".join(filter(None, [self.place, detail]))
            self._first.setdefault(reason, first.encode(errors="replace").decode())

    def lines(self) -> list[str]:
        return [
            f"Skipped {count:,}: {reason}"
            + (f" (first at {first})" if (first := self._first.get(reason)) else "")
            for reason, count in self.most_common()
        ]


class Lenient(BaseModel, coerce_numbers_to_str=True):
    """Keys in any letter case. A null is as good as no key."""

    @model_validator(mode="before")
    @classmethod
    def _tidied(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key.strip().lower(): value for key, value in given.items() if value is not None}


class Said(NamedTuple):
    role: Speaker
    text: str
    time: datetime | None = None
    speaker: str | None = None
    is_user_guessed: bool = False


def spoken(
    role: str, text: str, time: datetime | None, skipped: Skipped, speaker: str | None = None
) -> Said | None:
    """None, and counted, unless the user or the assistant said something."""
    role = normalize("NFKC", role).strip().lower().rstrip(".:")
    if role in ("system", "developer"):
        skipped.add("system message")
    elif role in _TOOLS:
        skipped.add("tool call or result")
    elif role not in _ROLES:
        skipped.add(f"message of the unknown role '{whole(role[:30], skipped)}'")
    elif not text.strip():
        skipped.add("message without text")
    else:
        return Said(_ROLES[role], whole(text.strip(), skipped), time, speaker and whole(speaker, skipped))
    return None


def time_of(given: object, skipped: Skipped) -> datetime | None:
    try:
        return read_time(given)
    except ValueError as error:
        skipped.add("date of a message that is kept", detail=str(error))
        return None


def conversation(name: str, said: Iterable[Said | None], user: str | None = None) -> Conversation:
    """A turn's id stands for all that was said up to it. So a file that repeats a conversation, also a
    longer version of it, gives the same ids again."""
    turns: list[Turn] = []
    after: Turn | None = None
    for role, text, time, speaker, _ in filter(None, said):
        key = stable_id(after.id if after else (name, user), role, text, time and time.isoformat())
        turns.append(after := Turn(key, role, text, after.session if after else key, time, speaker))
    return Conversation(after.session if after else "", tuple(turns), user)


def whole(text: str, skipped: Skipped) -> str:
    """JSON can spell half of an emoji, which no file or model takes."""
    try:
        text.encode()
    except UnicodeEncodeError:
        skipped.add("broken character in a message that is kept")
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text
