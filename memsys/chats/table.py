"""A CSV file with one message a row."""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, Field

from memsys.chats.conversation import Conversation, Said, Skipped, conversation, spoken
from memsys.errors import InputError
from memsys.records import Turn
from memsys.spreadsheets import read_csv
from memsys.times import AmbiguousDate, moment, read_time, shows_day_first

_PIECE = 1000  # Rows. A table without conversation ids is one conversation, which need not fit in memory.


def _column(*names: str, **settings: Any) -> Any:
    return Field(validation_alias=AliasChoices(*names), **settings)


class _Row(BaseModel):
    role: str = _column("role", "sender", "speaker", "author", "from")
    text: str = _column("text", "content", "message", "value", "body")
    conversation: str = _column(
        "conversation", "conversation_id", "session", "session_id", "chat", "chat_id", "thread_id", default=""
    )
    user: str = _column("user", "user_id", default="")
    date: str = _column("timestamp", "datetime", "date_time", "created_at", "date", default="")
    time: str = ""

    @property
    def when(self) -> str:
        """A date and a time of day may have a column each."""
        return self.date if ":" in self.date else f"{self.date} {self.time}".strip()


def read_table(path: Path, skipped: Skipped) -> Iterator[Conversation]:
    dates = _Dates(path)
    last: dict[tuple[str, str], Turn] = {}

    def said(line: int, row: _Row) -> Said | None:
        skipped.place = f"{path.name}, line {line}"
        try:
            return spoken(row.role, row.text, dates.read(row.when), skipped)
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}.") from None

    for (name, user), rows in groupby(_filled_down(path), lambda pair: (pair[1].conversation, pair[1].user)):
        while piece := [said(line, row) for line, row in islice(rows, _PIECE)]:
            found = conversation(
                name, _oldest_first(list(filter(None, piece))), user or None, last.get((name, user))
            )
            if found.turns:
                last[name, user] = Turn(found.turns[-1].id, "user", "", found.id)
                yield found


def _oldest_first(said: list[Said]) -> list[Said]:
    """A table may have been sorted the other way round."""
    moments = [moment(one.time) for one in said if one.time]
    is_reversed = len(moments) == len(said) and moments == sorted(moments, reverse=True) != sorted(moments)
    return said[::-1] if is_reversed else said


def _filled_down(path: Path) -> Iterator[tuple[int, _Row]]:
    """People name a conversation and its user in the first row only, and merged cells are saved so."""
    above = None
    for line, row in read_csv(path, _Row):
        if above and row.conversation in ("", above.conversation) and row.user in ("", above.user):
            row.conversation, row.user = above.conversation, above.user
        yield line, (above := row)


class _Dates:
    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self, text: str) -> datetime | None:
        try:
            return read_time(text)
        except AmbiguousDate:
            return read_time(text, self._day_first)

    @cached_property
    def _day_first(self) -> bool | None:
        """Known if some other dates can be read in one order only, and all of those in the same."""
        orders = {shows_day_first(row.when) for _, row in read_csv(self._path, _Row)} - {None}
        return orders.pop() if len(orders) == 1 else None
