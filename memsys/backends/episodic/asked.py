"""The time that a query asks about."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date

import regex

from .periods import MONTHS, Period, day, month, year
from .relative import relative_dates

_MONTH = rf"(?P<month>{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTHS)}|sept)\b\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DATE = regex.compile(
    rf"(?<!\d){_YEAR}-(?P<month>\d\d)(?:-(?P<day>\d\d))?(?!\d)"
    rf"|{_YEAR}[年년] ?(?:(?P<month>\d\d?)[月월] ?(?:(?P<day>\d\d?)[日号일])?)?"
    rf"|\b(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}\b"
    rf"|\b(?:{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY})(?:,? ?{_YEAR}\b)?"
    rf"|\b{_MONTH},? (?:of )?{_YEAR}\b"
    # Without such a word, May and June may be people, and 2048 a game.
    rf"|(?<=\b(?:in|during|early|late|mid|(?:start|beginning|end|month|week|weekend|summer|winter) of)[ -])"
    rf"(?:{_MONTH}(?!['’])|{_YEAR}\b)",
    regex.IGNORECASE,
)
_NUMBERS = {name[:3].lower(): number for number, name in enumerate(MONTHS, 1)}


def asked_periods(query: str, today: date | None, years: Collection[int]) -> list[Period]:
    """A date without a year may be in any of `years`. A relative one needs `today`."""
    found = [
        period
        for match in _DATE.finditer(query)
        for period in _periods(match["day"], match["month"], [int(match["year"])] if match["year"] else years)
    ]
    return found + [period for _, period in _past(query, today)]


def without_relative_dates(query: str, today: date | None) -> str:
    """As words, "two days ago" would find what was two days before any other day."""
    rest = query
    for place, _ in reversed(_past(query, today)):
        rest = rest[: place.start].rstrip() + rest[place.stop :]
    return rest or query


def _past(query: str, today: date | None) -> list[tuple[slice, Period]]:
    """Only these count, as "What shall I cook tonight?" does not ask about what was said today."""
    return [found for found in relative_dates(query, today) if found[1].first < today] if today else []


def _periods(day_of_month: str | None, name: str | None, years: Collection[int]) -> Iterator[Period]:
    number = 1 if not name else int(name) if name.isdecimal() else _NUMBERS.get(name[:3].casefold(), 0)
    span = day if day_of_month else month if name else year
    for one in years:
        with suppress(ValueError):  # There is no such day.
            yield span(date(one, number, int(day_of_month or 1)))
