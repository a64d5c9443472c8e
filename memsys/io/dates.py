"""Dates as exports, people and spreadsheets write them."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dateutil import parser

_NUMBER = re.compile(r"\d+([.,]\d+)?")
_COMPACT = re.compile(r"(19|20)\d{6}(\d{4}|\d{6})?")
_ANY_ORDER = re.compile(r"\d\d-\d\d-\d\d(?!\d)")  # The year may be either end.
_OFFSET_NAME = re.compile(r"(GMT|UTC)(?=[+-]\d)")  # The parser would turn the sign round, as POSIX does.
_YEAR_FIRST = re.compile(r"\d{4}\D")
_DOTTED = re.compile(r"\d\d?\. ?\d\d?\. ?\d")  # No country writes the month first with dots.
_SPREADSHEET_DAYS = range(20_000, 80_000)
_SPREADSHEET_START = datetime(1899, 12, 30)
_LONGEST = 80


class AmbiguousDate(ValueError):
    pass


def read_time(given: object, day_first: bool | None = None) -> datetime | None:
    """Parse a date or a Unix time. Return None for a blank or zero.

    It raises `ValueError` rather than guess a missing part, or the order of day and month.
    """
    if not given or not (text := str(given).strip()):
        return None
    with suppress(ValueError):
        if _COMPACT.fullmatch(text):
            return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
        if not _NUMBER.fullmatch(text):
            return datetime.fromisoformat(text)
    try:
        if _NUMBER.fullmatch(text):
            return _counted(float(text.replace(",", ".")))
        known = False if _YEAR_FIRST.match(text) else True if _DOTTED.match(text) else None
        month_first, other = (_spelt(text, order if known is None else known) for order in (False, True))
    except (ValueError, OverflowError, OSError):
        raise ValueError(f"'{text[:_LONGEST]}' is not a full date. Write it like 2024-01-31 14:05") from None
    if month_first != other and day_first is None:
        raise AmbiguousDate(
            f"'{text}' may be {month_first:%Y-%m-%d} or {other:%Y-%m-%d}. Write the dates in that form"
        )
    return other if day_first else month_first


def shows_day_first(text: str) -> bool | None:
    """What a date such as 31/01/2024 says about the others in its column."""
    if (match := re.search(r"(?<![\d/.-])(\d\d?)[/-](\d\d?)[/-]\d", text)) and max(
        map(int, match.groups())
    ) > 12:
        return int(match[1]) > 12
    return None


def moment(time: datetime) -> float:
    """For ordering. A time without a zone counts as UTC."""
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def _counted(number: float) -> datetime | None:
    """A spreadsheet's days, or Unix seconds or milliseconds."""
    if not number:
        return None
    if int(number) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_START + timedelta(seconds=round(number * 86_400))
    if not (1e8 <= number < 5e9 or 3e11 <= number < 5e12):
        raise ValueError
    return datetime.fromtimestamp(number / 1000 if number > 1e11 else number, UTC)


def _spelt(text: str, day_first: bool) -> datetime:
    if len(text) > _LONGEST or _ANY_ORDER.match(text):
        raise ValueError
    text = _OFFSET_NAME.sub("", text)
    with warnings.catch_warnings(action="ignore"):  # A zone such as EST is left off, and the clock time kept.
        # The parser fills what is missing from the default, so two defaults show whether anything is.
        one, other = (parser.parse(text, default=datetime(n, n, n), dayfirst=day_first) for n in (1, 3))
    if one != other:
        raise ValueError
    found: datetime = one
    found.utcoffset()  # Raises if no zone has that offset.
    return found
