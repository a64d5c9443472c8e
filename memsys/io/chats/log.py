"""Messages that each stand alone, as in a table, grouped into conversations."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby, islice, pairwise
from typing import NamedTuple

from memsys.io.chats.conversation import Conversation, Said, Skipped
from memsys.io.dates import moment
from memsys.records import Turn, stable_id

_PIECE = 1000  # Messages. A log without conversation ids is one conversation, which need not fit in memory.
_FILLED = "Messages without a user that count as those of their conversation's user"


class Logged(NamedTuple):
    conversation: str
    user: str
    said: Said | None
    default_user: str
    """As in `Split`."""


@dataclass
class _Thread:
    name: tuple[str, str]
    session: str = ""
    last: str = ""
    time: datetime | None = None
    repeats: Counter[str] = field(default_factory=Counter)
    """Of the messages at that time."""

    def turn(self, said: Said) -> Turn:
        """A dated message has the same id in every file that holds it. Others depend on what came before."""
        if said.time != self.time:
            self.time, self.repeats = said.time, Counter()
        if said.time:
            self.repeats[key := stable_id(self.name, said.role, said.text, said.time.isoformat())] += 1
            self.last = stable_id(key, self.repeats[key])
        else:
            self.last = stable_id(self.last or self.name, said.role, said.text)
        self.session = self.session or self.last
        return Turn(self.last, said.role, said.text, self.session, said.time, said.speaker)


def grouped(log: Iterable[Logged], skipped: Skipped) -> Iterator[Conversation]:
    threads: dict[tuple[str, str], _Thread] = {}
    for name, entries in groupby(_filled_down(log, skipped), lambda entry: (entry.conversation, entry.user)):
        spoken = (entry for entry in entries if entry.said)
        while piece := list(islice(spoken, _PIECE)):
            thread = threads.setdefault(name, _Thread((name[0], piece[0].default_user)))
            said = [entry.said for entry in piece if entry.said]
            ordered = _oldest_first(said)
            turns = tuple(map(thread.turn, ordered))
            guessed = {t.id: one.place for t, one in zip(turns, ordered, strict=True) if one.is_user_guessed}
            yield Conversation(thread.session, turns, name[1] or None, said[0].place, guessed)


def _filled_down(log: Iterable[Logged], skipped: Skipped) -> Iterator[Logged]:
    """People name a conversation and its user in the first row only, and merged cells are saved so."""
    above, names_every_row, is_shared = None, False, False
    for entry in log:
        if above and entry.conversation in ("", above.conversation) and entry.user in ("", above.user):
            said, is_blank = entry.said, not (entry.conversation or entry.user)
            names_every_row |= not is_blank
            if said and above.user and not entry.user:
                # Unless it goes on with one user's conversation, a blank row may be a stranger's.
                if is_shared or not above.conversation or (is_blank and names_every_row):
                    said = said._replace(is_user_guessed=True)
                else:
                    skipped.note(_FILLED)
            entry = above._replace(said=said)
        else:
            is_shared = bool(above and above.user and above.conversation == entry.conversation)
        yield (above := entry)


def _oldest_first(said: Sequence[Said]) -> Sequence[Said]:
    """A log may have the newest first. The roles show whether that holds among equal times too."""
    moments = [moment(one.time) for one in said if one.time]
    if len(moments) < len(said) or moments[0] == moments[-1] or any(a < b for a, b in pairwise(moments)):
        return said
    ties = [list(tie) for _, tie in groupby(said, lambda one: one.time)]
    openers = Counter(tie[0].role for tie in ties if len(tie) > 1)
    if openers["assistant"] > openers["user"]:
        return said[::-1]
    return [one for tie in reversed(ties) for one in tie]
