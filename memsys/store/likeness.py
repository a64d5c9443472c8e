"""Whether two turns may be one, of which a program has changed the spelling or the time."""

from collections.abc import Sequence
from datetime import datetime, time
from unicodedata import normalize

import regex

from memsys.io.dates import moment
from memsys.records import Turn, stable_id

_DAY = 86_400
_ANY_DAY = "any"
_NO_LETTER = regex.compile(r"\W+")


def fingerprints(turn: Turn) -> list[str]:
    """Hashes by which its words and day are known again. They are all that is kept of an erased turn."""
    return _hashes(turn, [_day(turn.time), _ANY_DAY] if turn.time else [None])


def sought_fingerprints(turn: Turn) -> list[str]:
    """Those that it may be stored under. Another time zone can move it by a day."""
    if not turn.time:
        return _hashes(turn, [_ANY_DAY, None])
    return _hashes(turn, [(day := _day(turn.time)), day - 1, day + 1, None])


def is_same_time(one: datetime, other: datetime) -> bool:
    return _is_coarser(one, other) or _is_coarser(other, one)


def are_near(one: datetime | None, other: datetime | None) -> bool:
    """Within a day, for all that is known."""
    return not (one and other) or abs(moment(one) - moment(other)) <= _DAY


def clock(given: datetime) -> datetime:
    return given.replace(tzinfo=None)


def _is_coarser(coarse: datetime, fine: datetime) -> bool:
    """Whether cutting or rounding `fine` may give it, at the same moment or by the same clock."""
    if coarse.time() == time() and coarse.date() == fine.date():
        return True
    gaps = (moment(fine) - moment(coarse), (clock(fine) - clock(coarse)).total_seconds())
    unit = 0.001 if coarse.microsecond else 1 if coarse.second else 60
    return any(-unit / 2 <= gap < unit for gap in gaps)


def _day(given: datetime) -> int:
    return int(moment(given) // _DAY)


def _hashes(turn: Turn, days: Sequence[object]) -> list[str]:
    text = normalize("NFKC", turn.text).casefold()
    words = stable_id(turn.role, _NO_LETTER.sub("", text) or text.strip())
    return [stable_id(words, day) for day in days]
