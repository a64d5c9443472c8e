"""What every layout is read into."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple
from unicodedata import normalize

from pydantic import BaseModel, model_validator

from memsys.io.dates import read_time
from memsys.io.limits import Padding
from memsys.io.spreadsheets import MOST_NAMES, listed
from memsys.io.text import one_line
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
    place: str = field(default="", compare=False)
    guessed: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The turns that count as that user's only because they stand below a row of theirs: places by id."""


class Skipped(Counter[str]):
    """How many records were left out, by reason. Its lines also tell what was assumed or not read."""

    def __init__(self, counts: Mapping[str, int] | None = None) -> None:
        super().__init__(counts)  # A copy or a pickle passes them.
        self.place = ""
        """Where the reader is."""
        self.padding: Padding | None = None
        """While a file is read, the limit on what it may leave out."""
        self._first: dict[str, str] = {}
        self._noted: Counter[str] = Counter()
        self._names: dict[str, dict[str, None]] = {}

    def add(self, reason: str, count: int = 1, detail: str = "") -> None:
        if count:
            reason = reason if reason in self or len(self) < _MOST_REASONS else "another reason"
            self[reason] += count
            self._mark(reason, detail)
            if self.padding:
                self.padding.empty(f"{self.place} ({reason})", count)

    def note(self, what: str, count: int = 1, detail: str = "") -> None:
        """Counts what is kept, but on an assumption."""
        if count:
            self._noted[what] += count
            self._mark(what, detail)

    def name(self, heading: str, names: Iterable[str]) -> None:
        known = self._names.setdefault(heading, {})
        if len(known) <= MOST_NAMES:
            known |= dict.fromkeys(names)

    def lines(self) -> list[str]:
        return [
            *(f"Skipped {count:,}: {reason}{self._where(reason)}" for reason, count in self.most_common()),
            *(f"{what}: {count:,}{self._where(what)}" for what, count in self._noted.items()),
            *(f"{heading}: {listed(names)}" for heading, names in self._names.items() if names),
        ]

    def _mark(self, what: str, detail: str) -> None:
        if what not in self._first:
            first = ": ".join(filter(None, [self.place, detail]))
            self._first[what] = first.encode(errors="replace").decode()

    def _where(self, what: str) -> str:
        return f" (first at {first})" if (first := self._first.get(what)) else ""


class Lenient(BaseModel, coerce_numbers_to_str=True, extra="allow"):
    """Keys in any letter case. A null is as good as no key."""

    @model_validator(mode="before")
    @classmethod
    def _tidied(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key.strip().lower(): value for key, value in given.items() if value is not None}

    def unread(self, prefix: str) -> dict[str, Any]:
        return {prefix + key: value for key, value in (self.model_extra or {}).items()}


class Said(NamedTuple):
    role: Speaker
    text: str
    time: datetime | None = None
    speaker: str | None = None
    place: str = ""
    is_user_guessed: bool = False


def is_user(role: str) -> bool:
    return _ROLES.get(_plain(role)) == "user"


def _plain(role: str) -> str:
    return normalize("NFKC", role).strip().lower().rstrip(".:")


def spoken(
    role: str, text: str, time: datetime | None, skipped: Skipped, speaker: str | None = None
) -> Said | None:
    """None, and counted, unless the user or the assistant said something."""
    role = _plain(role)
    if role in ("system", "developer"):
        skipped.add("system message")
    elif role in _TOOLS:
        skipped.add("tool call or result")
    elif role not in _ROLES:
        skipped.add(f"message of the unknown role '{one_line(whole(role[:30], skipped))}'")
    elif not text.strip():
        skipped.add("message without text")
    else:
        if skipped.padding:
            skipped.padding.filled()
        name = one_line(whole(speaker, skipped)) if speaker else None
        return Said(_ROLES[role], whole(text.strip(), skipped), time, name, skipped.place)
    return None


def time_of(given: object, skipped: Skipped) -> datetime | None:
    try:
        return read_time(given)
    except ValueError as error:
        skipped.add("date of a message that is kept", detail=str(error))
        return None


def conversation(name: str, said: Iterable[Said | None], user: str, default_user: str = "") -> Conversation:
    """A turn's id stands for all that was said up to it. So a file that repeats a conversation, also a
    longer version of it, gives the same ids again."""
    turns: list[Turn] = []
    after: Turn | None = None
    for role, text, time, speaker, *_ in filter(None, said):
        key = stable_id(
            after.id if after else (name, default_user or None), role, text, time and time.isoformat()
        )
        turns.append(after := Turn(key, role, text, after.session if after else key, time, speaker))
    return Conversation(after.session if after else "", tuple(turns), user or None)


def whole(text: str, skipped: Skipped) -> str:
    skipped.add("broken character in a message that is kept", (repaired := mended(text)) != text)
    return repaired


def mended(text: str) -> str:
    """JSON can spell half of an emoji, which no file or model takes."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
