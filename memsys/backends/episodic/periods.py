"""Spans of days, and how they are written."""

from datetime import date, timedelta
from typing import Literal, NamedTuple

from dateutil.relativedelta import relativedelta

Unit = Literal["day", "week", "month", "year"]

# Not the locale's names, so that a memory reads the same on every machine.
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


class Period(NamedTuple):
    first: date
    last: date
    name: str

    def days_from(self, other: "Period") -> int:
        """0 if they overlap."""
        return max(0, (self.first - other.last).days, (other.first - self.last).days)

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1


def day(when: date) -> Period:
    return Period(when, when, f"{when.day} {MONTHS[when.month - 1]} {when.year}")


def month(when: date) -> Period:
    return Period(when.replace(day=1), when + relativedelta(day=31), f"{MONTHS[when.month - 1]} {when.year}")


def year(when: date) -> Period:
    return Period(date(when.year, 1, 1), date(when.year, 12, 31), str(when.year))


def shifted(today: date, unit: Unit, count: int) -> Period:
    """The day, week, month or year that lies `count` of them after today's."""
    if unit == "day":
        return day(today + timedelta(count))
    if unit == "month":
        return month(today + relativedelta(months=count))
    if unit == "year":
        return year(today + relativedelta(years=count))
    # People do not agree on the day that starts a week, so its name gives none.
    monday = today + timedelta(7 * count - today.weekday())
    weeks = "the week" if abs(count) < 2 else f"{abs(count)} weeks"
    side = "of" if not count else "before" if count < 0 else "after"
    return Period(monday, monday + timedelta(6), f"{weeks} {side} {day(today).name}")
