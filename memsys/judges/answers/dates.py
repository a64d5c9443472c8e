"""The dates in an English text, as periods, so that their spellings do not matter."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from dateutil.parser import parserinfo
from dateutil.relativedelta import relativedelta

_NAMES = parserinfo()
_ANY_YEAR = 400  # Stands in where a text gives no year. It is a leap year, so 29 February exists.
_FIRST_YEAR = 800  # Far from both that year and the years that are read.

_MONTH = "|".join(name for names in _NAMES.MONTHS for name in sorted(names, key=len, reverse=True)).lower()
_WEEKDAY = "|".join(names[-1] for names in _NAMES.WEEKDAYS).lower()
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9}
_TO = r"\s*(?:-|to|and|until)\s*"
_DAYS = rf"(?P<day>\d\d?)(?:{_TO}(?P<last_day>\d\d?))?\b"
_YEAR = r"(?P<year>(?:1\d|20)\d\d)\b"
_OF_YEAR = rf"[\s,.]*(?:of )?{_YEAR}"
_SPELLINGS = [
    rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?:t[\d:]+z?)?\b",
    rf"(?P<day>\d\d?)(?P<any_order>[-/.])(?P<month>\d\d?)[-/.]{_YEAR}",
    rf"{_DAYS}\W{{0,2}}(?:of )?(?P<month>{_MONTH})\b(?:{_OF_YEAR})?",
    rf"(?P<month>{_MONTH})\.? (?:the )?{_DAYS}(?:{_OF_YEAR})?",
    rf"(?P<month>{_MONTH}|{'|'.join(_SEASONS)})\b{_OF_YEAR}",
    r"(?P<month>january|february|april|june|july|august|september|october|november|december)\b",
    r"(?:(?<=in )|(?<=is )|(?<=was )|^)(?P<month>march|may)\b",  # Elsewhere they are verbs.
    r"(?P<decade>(?:1\d|20)\d0)'?s\b",
    _YEAR,
]
_PART = (
    r"(?:(?P<part>early|mid|late|(?:first|last) week(?:end)?|beginning|end)(?: of)?[ -]"
    r"(?!before|prior|after))?"
)
_SHIFT = (
    rf"(?:(?:(?P<count>\d\d?|few) )?(?P<unit>{_WEEKDAY}|day|weekend|week|month|year)s? "
    r"(?P<way>before|prior to|after|of) (?:the |[\d:]+ ?[ap]m on )?"
    r"|(?<!or )(?<!shortly )(?<!just )(?P<beyond>before|after) )?"
)
_PATTERNS = [re.compile(rf"\b{_PART}{_SHIFT}{spelling}") for spelling in _SPELLINGS]
_RANGE = re.compile(r"\s*(?:-|to|until)\s*")


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    other_reading: "Period | None" = None
    """5/7/2023 is in May or in July, by the writer's country."""

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    def falls_in(self, other: "Period") -> bool:
        """For at least half of its days. So a day falls in its month, but a month not in one of its days."""
        if self.other_reading and not other.other_reading and self.other_reading.falls_in(other):
            return True
        if other.other_reading and not self.other_reading and self.falls_in(other.other_reading):
            return True
        first, last = self.first, self.last
        # "In March" may be the March of the gold, but says nothing of a gold that is only a year.
        if other.first.year < _FIRST_YEAR or (first.year < _FIRST_YEAR and other.days < 365):
            shift = relativedelta(years=other.last.year - last.year)
            first, last = first + shift, last + shift
        return 2 * ((min(last, other.last) - max(first, other.first)).days + 1) >= self.days


def split_dates(text: str) -> tuple[list[Period], str]:
    """The periods that a normalised text names, and the text without them."""
    found: list[tuple[int, int, Period]] = []
    rest = text
    for pattern in _PATTERNS:
        for match in pattern.finditer(rest):
            with suppress(ValueError, OverflowError):  # Such as 31 June, which is left as words.
                found.append((*match.span(), _period(match.groupdict())))
                rest = rest[: match.start()] + " " * len(match[0]) + rest[match.end() :]
    return list(_joined(sorted(found, key=lambda place: place[0]), text)), rest


def _joined(found: list[tuple[int, int, Period]], text: str) -> Iterator[Period]:
    """'From X to Y' and 'between X and Y' are one period."""
    while found:
        start, end, period = found.pop(0)
        if found:
            link, last = text[end : found[0][0]], found[0][2].last
            if _RANGE.fullmatch(link) or (link == " and " and text[:start].endswith("between ")):
                found.pop(0)
                year = last.year if period.first.year < _FIRST_YEAR else period.first.year
                period = _between(period.first + relativedelta(year=year), last)
        yield period


def _period(parts: dict[str, str | None]) -> Period:
    period = _named(parts)
    if unit := parts["unit"]:
        period = _shifted(period, parts["count"], unit, parts["way"])
    elif parts["beyond"]:  # Taken as within three years, which is too vague for any one of them.
        day, sign = (period.first, -1) if parts["beyond"] == "before" else (period.last, 1)
        period = _between(day + timedelta(sign), day + timedelta(sign * 3 * 365))
    if (part := parts["part"]) and period.days > 7:
        third = timedelta(period.days // 3)
        if part == "mid":
            return Period(period.first + third, period.last - third)
        if part.startswith(("early", "first", "beginning")):
            return Period(period.first, period.first + third)
        return Period(period.last - third, period.last)
    return period


def _named(parts: dict[str, str | None]) -> Period:
    if decade := int(parts.get("decade") or 0):
        return Period(date(decade, 1, 1), date(decade + 9, 12, 31))
    year, name = int(parts.get("year") or _ANY_YEAR), parts.get("month")
    if not name:
        return Period(date(year, 1, 1), date(year, 12, 31))
    month = _SEASONS.get(name) or _NAMES.month(name) or int(name)
    if not (day := int(parts.get("day") or 0)):
        first = date(year, month, 1)
        return Period(first, first + relativedelta(months=3 if name in _SEASONS else 1, days=-1))
    if parts.get("any_order"):
        readings = [date(year, m, d) for m, d in ((month, day), (day, month)) if m <= 12] or [
            date(year, month, day)
        ]
        return Period(readings[0], readings[0], Period(readings[-1], readings[-1]))
    return _between(date(year, month, day), date(year, month, int(parts.get("last_day") or day)))


def _between(one: date, other: date) -> Period:
    return Period(min(one, other), max(one, other))


def _shifted(anchor: Period, count: str | None, unit: str, way: str | None) -> Period:
    """Such as 'the Friday before' a date."""
    if way == "of":
        around = timedelta(6 if unit.startswith("week") and anchor.days == 1 else 0)
        return Period(anchor.first - around, anchor.last + around)
    sign, day = (1, anchor.last) if way == "after" else (-1, anchor.first)
    steps = 3 if count == "few" else int(count or 1)
    if unit == "weekend" or _NAMES.weekday(unit) is not None:
        weekday = _NAMES.weekday("sunday" if unit == "weekend" else unit)
        gap = (sign * (weekday - day.weekday()) - 1) % 7 + 1
        last = day + timedelta(sign * (gap + 7 * (steps - 1)))
        return Period(last - timedelta(unit == "weekend"), last)
    length = {"day": 1, "week": 7, "month": 30, "year": 365}[unit]
    middle = day + timedelta(sign * steps * length)
    # "The week before" may be the last seven days or the last calendar week.
    slack = timedelta(2 * length if count == "few" else length - 1 if steps == 1 else length // 2)
    return Period(middle - slack, middle + slack)
