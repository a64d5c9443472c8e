"""When a state that was said to be temporary is over."""

from calendar import monthrange
from datetime import date, timedelta

import regex

from memsys.records import Memory

from .claims import claims_of

_COUNTS = {"a few": 5, "a couple": 3, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
_SPAN = regex.compile(
    rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})?[a-z ]*?\b(?P<unit>day|night|week|month)s?\b"
)
_DAYS = {"day": 1, "night": 1, "week": 7, "month": 31}
_WITHIN_A_WEEK = regex.compile(
    r"\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|tomorrow|the weekend)\b(?! at)"
)
_YEAR = regex.compile(r"\b20\d\d\b")
_FOR_NOW = regex.compile(
    r"(?i)\b(?:I['’]m|I am|I have|I['’]ve got|we['’]re|is)\b.*\b(?P<end>today|tonight|this (?:week|month))\b"
)
_LASTING = regex.compile(
    r"(?i)\b(?:start|begin|gett|mov|launch|turn|join|retir|quitt|adopt|buy)ing\b|\b(?:\w{3,}ed|birthday"
    r"|\d+)\b"
)
_HABIT = regex.compile(r"\b(?:every|each|usually|always|from|didn['’]t|was|were|had|never|\w{3,}ed)\b")


def last_day(memory: Memory) -> date | None:
    """The latest day that "until March" or "for the next two weeks" can mean. None if there is more to it."""
    claims = [claim for claim in claims_of(memory.value) if claim.words]
    if not memory.time or not claims:
        return None
    language, today = claims[0].language, memory.time.date()
    if not any(claim.has(language.until) for claim in claims):
        passing = _FOR_NOW.search(claims[0].text)
        if (
            not passing
            or _LASTING.search(memory.value)
            or any(c.values or c.cue or not c.holds for c in claims)
        ):
            return None
        return today + timedelta(_DAYS.get(passing["end"].lower().removeprefix("this "), 1))
    ends = [language.pattern(language.until).search(claim.text) for claim in claims]
    if any(not end and claim.is_present and claim.values for claim, end in zip(claims, ends, strict=True)):
        return None
    match = next(filter(None, ends))
    # "I work from Monday until Friday" and "I lived there until May" are not about to end.
    if _HABIT.search(regex.sub(r"\b(?:am|is|are|['’]m) \w+ed\b", "", match.string[: match.start()].lower())):
        return None
    end = match["end"].lower()
    year = int(named[0]) if (named := _YEAR.search(end)) else None
    for number, names in enumerate(language.months, 1):
        if language.has(names, end):
            first = date(year or today.year + (number < today.month), number, 1)
            return first.replace(day=monthrange(first.year, number)[1])
    if _WITHIN_A_WEEK.search(end):
        return today + timedelta(14 if "next" in end else 7)
    if span := _SPAN.search(end):
        count = _COUNTS.get(span["count"]) or int(span["count"] or 1 + ("next" in end))
        return today + timedelta(count * _DAYS[span["unit"]])
    return date(year, 12, 31) if year else None
