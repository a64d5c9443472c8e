"""A CSV file with one message a row."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, Field

from memsys.errors import InputError
from memsys.io.chats.conversation import Skipped, spoken
from memsys.io.chats.log import Logged
from memsys.io.dates import AmbiguousDate, read_time, shows_day_first
from memsys.io.spreadsheets import read_csv

_MIDNIGHT = re.compile(r"[ T]0?0:00(:00)?$")


def _column(*names: str, **settings: Any) -> Any:
    return Field(validation_alias=AliasChoices(*names), **settings)


class _Row(BaseModel):
    role: str = _column("role", "sender", "speaker", "author", "from")
    text: str = _column("text", "content", "message", "value", "body")
    conversation: str = _column(
        "conversation", "conversation_id", "session", "session_id", "chat", "chat_id", "thread_id", default=""
    )
    user: str = _column("user", "user_id", "username", "user_name", default="")
    date: str = _column("timestamp", "datetime", "date_time", "created_at", "date", default="")
    time: str = ""

    @property
    def when(self) -> str:
        """A date and a time of day may have a column each."""
        day = _MIDNIGHT.sub("", self.date) if self.time else self.date
        return day if ":" in day else f"{day} {self.time}".strip()


def read_table(path: Path, skipped: Skipped) -> Iterator[Logged]:
    dates = _Dates(path)
    for line, row in read_csv(path, _Row):
        skipped.place = f"{path.name}, line {line}"
        try:
            time = dates.read(row.when)
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}.") from None
        yield Logged(row.conversation, row.user, spoken(row.role, row.text, time, skipped))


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
