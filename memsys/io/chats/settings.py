"""What the user says about their files of chats: `--map` and `--timezone`."""

import re
import zoneinfo
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Self

from memsys.errors import InputError, unknown_name

MEANINGS = ("user", "time", "role", "text", "conversation", "speaker")

_NEXT_PAIR = re.compile(r"[,;](?=\s*\w+\s*=)")  # Any other comma is part of a column's name.
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?", re.IGNORECASE)


@dataclass(frozen=True)
class ReadSettings:
    fields: Mapping[str, str] = field(default_factory=dict)
    """The name of the field for each of `MEANINGS` that is given. An empty name says that there is none."""
    zone: tzinfo | None = None

    @classmethod
    def of(
        cls, fields: Mapping[str, str | None] | Iterable[str] | None = None, zone: str | None = None
    ) -> Self:
        """`fields` is a mapping such as `{"user": "userId"}`, or strings as `--map` takes them."""
        named: dict[str, str] = {}
        for given, column in fields.items() if isinstance(fields, Mapping) else _pairs(fields or ()):
            if (meaning := given.strip().lower()) not in MEANINGS:
                raise unknown_name("--map key", given.strip(), MEANINGS)
            name = (column or "").strip().strip("\"'")
            name = "" if name.lower() == "none" else name
            if not name and meaning in ("role", "text"):
                raise InputError(f"--map needs the name of a field for the {meaning}.")
            if named.setdefault(meaning, name) != name:
                raise InputError(
                    f"--map names two fields for the {meaning}: '{named[meaning]}' and '{name}'."
                )
        return cls(named, None if zone is None else _zone(zone.strip()))

    def local(self, time: datetime | None) -> datetime | None:
        """A time without an offset stays as it is written."""
        if self.zone and time and time.tzinfo:
            with suppress(OverflowError):  # The year 1 stands for "no date" in some programs.
                offset = time.astimezone(self.zone).utcoffset() or timedelta()
                # A fixed offset, since Python compares two times of one zone by their clocks.
                return time.astimezone(timezone(timedelta(minutes=offset // timedelta(minutes=1))))
        return time


AS_WRITTEN = ReadSettings()


def _pairs(options: Iterable[str]) -> Iterator[tuple[str, str]]:
    for option in [options] if isinstance(options, str) else options:
        for pair in _NEXT_PAIR.split(option.strip().rstrip(",")):
            meaning, equals, name = pair.partition("=")
            if not equals:
                raise InputError(f"--map takes pairs such as user=COLUMN,time=COLUMN, not '{pair}'.")
            yield meaning, name


def _zone(name: str) -> tzinfo:
    if offset := _OFFSET.fullmatch(name.replace("−", "-")):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-size if offset[1] == "-" else size)
    known = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
    if (wanted := name.lower().replace(" ", "_")) in known:
        return zoneinfo.ZoneInfo(known[wanted])
    meant = sorted(zone for lower, zone in known.items() if lower.endswith(f"/{wanted}"))
    hint = f" Did you mean '{meant[0]}'?" if meant else ""
    raise InputError(
        f"Unknown time zone '{name}'.{hint} Give a name such as Europe/Berlin, or an offset such as -08:00."
    )
