"""A CSV file with one message a row."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from itertools import chain
from pathlib import Path

from memsys.errors import InputError
from memsys.io.chats.conversation import is_user, spoken
from memsys.io.chats.fields import Fields, Split
from memsys.io.chats.log import Logged
from memsys.io.dates import AmbiguousDate, read_time, shows_day_first
from memsys.io.spreadsheets import column_name, read_cells

_MIDNIGHT = re.compile(r"[ T]0?0:00(:00)?$")
_COLUMNS = {
    "role": ("role", "sender", "speaker", "author", "from"),
    "text": ("text", "content", "message", "value", "body"),
    "conversation": (
        "conversation",
        "conversation_id",
        "session",
        "session_id",
        "chat",
        "chat_id",
        "thread_id",
    ),
    "user": ("user", "user_id", "username", "user_name"),
    "time": ("timestamp", "datetime", "date_time", "created_at", "date"),
    "speaker": (),
}
_REQUIRED = ("role", "text")


def read_table(path: Path, fields: Fields) -> Iterator[Logged]:
    dates, skipped = _Dates(path, fields), fields.skipped
    for line, row in _rows(path, fields):
        skipped.place = f"{path.name}, line {line}"
        if lacking := [meaning for meaning in _REQUIRED if meaning not in row.values]:
            raise InputError(f"{path}, line {line}: no cell holds the {lacking[0]}.")
        role, text, speaker, name = (_cell(row, key) for key in (*_REQUIRED, "speaker", "conversation"))
        # A column without a title, and with nothing in it, is only a gap.
        rest = {title: cell for title, cell in row.rest.items() if cell or not title.startswith("column ")}
        fields.leave(rest, row.user if is_user(role) else None, row.labels)
        try:
            time = row.zoned(dates.read(_cell(row, "time")))
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}.") from None
        yield Logged(name, row.user, spoken(role, text, time, skipped, speaker), row.default_user)


def _rows(path: Path, fields: Fields) -> Iterator[tuple[int, Split]]:
    names = {
        meaning: [*dict.fromkeys([name, name.partition(".")[0]])]
        if (name := fields.mapped.get(meaning))
        else usual
        for meaning, usual in _COLUMNS.items()
    }
    unique = [*chain(*names.values()), "time"]
    for line, cells in read_cells(path, [names[meaning] for meaning in _REQUIRED], unique):
        row = fields.split(cells, _COLUMNS, spelling=column_name)
        if "time" not in fields.mapped:
            _join_clock(row)
        yield line, row


def _join_clock(row: Split) -> None:
    """A date and a time of day may have a column each."""
    if title := next((title for title in row.rest if column_name(title) == "time"), None):
        day = _MIDNIGHT.sub("", _cell(row, "time")) if row.rest[title] else _cell(row, "time")
        if ":" not in day:
            row.values["time"] = f"{day} {row.rest.pop(title)}".strip()


def _cell(row: Split, meaning: str) -> str:
    return "" if (value := row.values.get(meaning)) is None else str(value)


class _Dates:
    def __init__(self, path: Path, fields: Fields) -> None:
        self._path, self._fields = path, fields

    def read(self, text: str) -> datetime | None:
        try:
            return read_time(text)
        except AmbiguousDate:
            return read_time(text, self._day_first)

    @cached_property
    def _day_first(self) -> bool | None:
        """Known if some other dates can be read in one order only, and all of those in the same."""
        orders = {shows_day_first(_cell(row, "time")) for _, row in _rows(self._path, self._fields)} - {None}
        return orders.pop() if len(orders) == 1 else None
