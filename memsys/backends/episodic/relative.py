"""Dates such as "last Friday", resolved against the day on which they were said.

A phrase that may mean two dates is left as it is, because a wrong date misleads more than none.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

import regex

from .periods import MONTHS, Period, Unit, day, month, shifted

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WEEKDAY = r"monday|tues(?:day)?|wednesday|thurs(?:day)?|fri(?:day)?|saturday|sunday"
_SPELT = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_NUMBERS = {word: number for number, word in enumerate(_SPELT, 1)} | {"a": 1}
_COUNT = rf"(?<!(?:\d[.,]|\w-|(?:ty|half|and|or|to|hundred|thousand) ))(\d{{1,3}}|{'|'.join(_NUMBERS)})"
_UNIT = r"(day|week|month|year)s?"
_STEPS = {"last": -1, "this past": -1, "this": 0, "next": 1, "this coming": 1}
# "The last week of term" and "my last night in Rome" do not count from today.
_OWNED = r"(?<!\b(?:the|my|our|your|his|her|their|its) (?=last|next))"
_STEP = rf"{_OWNED}(last|next|this past|this coming|this)"
_ALONE = r"(?! of\b)"

# Words with another common meaning, such as "mañana", "morgen" and "hier", are not here.
_FIXED: dict[tuple[Unit, int], str] = {
    ("day", -2): "(?:the )?day before yesterday|vorgestern"
    "|avant-hier|anteayer|anteontem|позавчера|一昨日|おととい|그저께",
    ("day", -1): "yesterday|gestern|hier soir|hier matin|ayer|anoche|ieri|ontem|вчера|昨天|昨日|昨晚|어제",
    ("day", 0): "today|tonight|this morning|this afternoon|this evening"
    "|heute|aujourd['’]hui|hoy|oggi|hoje|сегодня|今天|今日|오늘",
    ("day", 1): "tomorrow|demain|domani|amanhã|завтра|(?<![说說证證表])明天|明日|내일",
    ("day", 2): "(?:the )?day after tomorrow|übermorgen|après-demain|pasado mañana|dopodomani"
    "|depois de amanhã|послезавтра|明後日",
    ("week", -1): "letzte woche|(?:la )?(?:semaine dernière|semana pasada|settimana scorsa)|semana passada"
    "|на прошлой неделе|(?<![上马晚早])上周|先週|지난주",
    ("week", 1): "nächste woche|(?:la )?(?:semaine prochaine|próxima semana|settimana prossima)"
    "|на следующей неделе|(?<![下一])下周|来週|다음 주",
    ("month", -1): "letzten monat|mois dernier|mes pasado|mese scorso|mês passado"
    "|в прошлом месяце|(?<!上)上个月|先月|지난달",
    ("month", 1): "nächsten monat|mois prochain|próximo mes|mese prossimo|próximo mês"
    "|в следующем месяце|(?<!下)下个月|来月|다음 달",
    ("year", -1): "letztes jahr|année dernière|año pasado|anno scorso|ano passado"
    "|в прошлом году|(?<!过)去年|(?<!一)昨年|작년",
    ("year", 1): "nächstes jahr|année prochaine|próximo año|anno prossimo|próximo ano"
    "|в следующем году|明年|(?<![再未将])来年|내년",
}


def _weekday(today: date, step: str, name: str) -> Period | None:
    wanted = _WEEKDAYS.index(name[:3])
    if _STEPS[step] < 0:
        return day(today - timedelta((today.weekday() - wanted) % 7 or 7))
    coming = today + timedelta((wanted - today.weekday()) % 7 or 7)
    # Said on a Monday, "next Friday" may be in this week or the next. "This Friday" may be past.
    is_this_week = wanted > today.weekday()
    return day(coming) if step == "this coming" or is_this_week == (step == "this") else None


def _weekend(today: date, step: str) -> Period | None:
    if step == "this" and today.weekday() < 2:  # It may be the one that has just ended.
        return None
    weeks = 0 if step == "this coming" and today.weekday() < 5 else _STEPS[step]
    sunday = shifted(today, "week", weeks).last
    first = sunday - timedelta(7 * (step == "next" and today.weekday() < 5) + 1)
    side = "before" if sunday < today else "after" if first > today else "of"
    return Period(first, sunday, f"the weekend {side} {day(today).name}")


def _named_month(today: date, step: str, name: str) -> Period:
    number = MONTHS.index(name.title()) + 1
    years = -(number >= today.month) if _STEPS[step] < 0 else _STEPS[step] * (number <= today.month)
    return month(date(today.year + years, number, 1))


def _counted(today: date, count: str, unit: Unit, sign: int) -> Period:
    return shifted(today, unit, sign * (_NUMBERS.get(count) or int(count)))


def _roughly(today: date, count: str, unit: Unit) -> Period:
    first, last = shifted(today, unit, -3 if "couple" in count else -6), shifted(today, unit, -2)
    return Period(first.first, last.last, f"{count} {unit}s before {day(today).name}")


def _fixed(unit: Unit, count: int) -> Callable[[date], Period]:
    return lambda today: shifted(today, unit, count)


_RULES: dict[str, Callable[..., Period | None]] = {
    rf"{_STEP} ({_WEEKDAY}){_ALONE}": _weekday,
    rf"{_STEP} weekend{_ALONE}": _weekend,
    rf"{_STEP} (week|month|year){_ALONE}": lambda today, step, unit: shifted(today, unit, _STEPS[step]),
    rf"{_STEP}(?<=last) night": lambda today, _: shifted(today, "day", -1),
    rf"{_STEP}(?<!this) ({'|'.join(MONTHS)})(?!,? \d)": _named_month,
    rf"{_COUNT} {_UNIT} ago": lambda today, count, unit: _counted(today, count, unit, -1),
    rf"{_COUNT} {_UNIT} from (?:now|today)": lambda today, count, unit: _counted(today, count, unit, 1),
    rf"((?:a )?few|several|(?:a )?couple(?: of)?) {_UNIT} (?:ago|back)": _roughly,
    **{words: _fixed(*shift) for shift, words in _FIXED.items()},
}
_LETTER = r"[\p{Latin}\p{Cyrillic}\d_]"
_CJK = r"[\p{Han}\p{Hiragana}\p{Hangul}]"
# Neither part of a word or of code, as in `date.today()`, nor a possessive, as in "today's world".
_START = rf"(?:(?<!{_LETTER}|\w[./])|(?={_CJK}))"
_END = rf"(?:(?!{_LETTER}|['’]s|\()|(?<={_CJK}))"
_ANY = regex.compile(f"{_START}(?:{'|'.join(f'({rule})' for rule in _RULES)}){_END}", regex.IGNORECASE)
_AFTER_A_NAME = regex.compile(r"(?<=\p{Lu}\w+ )")
# Other idioms, other days ("antes de ayer"), addresses, and longer words of Chinese and Japanese.
_NO_DATE_AFTER = regex.compile(
    r"(?i)(?<=\b(?:kids|people|ago|antes de|l['’]altro) |[=如网網])(?=today|ayer|ieri|\p{Han})"
    r"|(?<=['’]s(?<!\b(?:it|that|there|here|s?he|what)..) )last"
)
_NO_DATE_BEFORE = regex.compile(r"(?i) en d[ií]a|\.\w{2,4}\b(?<=\.(?-i:[a-z]+))|香")
_RESOLVERS = [(regex.compile(rule).groups, resolve) for rule, resolve in _RULES.items()]


def relative_dates(text: str, today: date) -> Iterator[tuple[slice, Period]]:
    """Where each phrase stands, and the days that it means."""
    for match in _ANY.finditer(text):
        if _means_something_else(match):
            continue
        with suppress(OverflowError, ValueError):  # It lies outside the calendar.
            if period := _resolved(match.groups(), today):
                yield slice(*match.span()), period


def _means_something_else(match: regex.Match[str]) -> bool:
    text, start, end = match.string, match.start(), match.end()
    is_a_name = _AFTER_A_NAME.match(text, start) and match[0].istitle()  # As in "USA Today".
    return bool(is_a_name or _NO_DATE_AFTER.match(text, start) or _NO_DATE_BEFORE.match(text, end))


def with_dates(text: str, today: date) -> str:
    """As in "I ran 7 May 2023 (yesterday)". The date comes first, because a small reader copies that."""
    for place, period in reversed(list(relative_dates(text, today))):
        text = f"{text[: place.start]}{period.name} ({text[place]}){text[place.stop :]}"
    return text


def _resolved(groups: tuple[Any, ...], today: date) -> Period | None:
    """Each rule has one group for all of it, and then its own."""
    for size, resolve in _RESOLVERS:
        (whole, *own), groups = groups[: size + 1], groups[size + 1 :]
        if whole:
            return resolve(today, *map(str.casefold, own))
    return None
