"""When a state that was said to be temporary is over."""

from calendar import monthrange
from datetime import date, timedelta

import regex

from memsys.records import Memory

from .claims import claims_of

_SPELT = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COUNTS = {"a few": 5, "a couple": 3} | {word: count for count, word in enumerate(_SPELT, 2)}
_SPAN = regex.compile(
    rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})?[a-z ]*?\b(?P<unit>day|night|week|month)s?\b"
)
_DAYS = {"day": 1, "night": 1, "week": 7, "month": 31}
_WITHIN_A_WEEK = regex.compile(
    r"\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|tomorrow|the weekend)\b(?! at)"
)
_YEAR = regex.compile(r"\b20\d\d\b")
_FOR_NOW = regex.compile(
    r"(?i)\b(?:I['’]?m|I am|I have|I['’]ve got|we['’]re|is|^staying)\b(?:(?! (?:and|since|for|from)\b).)* "
    r"(?P<end>today|tonight|this (?:week|month))\b"
)
_LASTING = regex.compile(
    r"(?i)\b(?:start|begin|gett|mov|launch|turn|join|retir|quitt|adopt|buy)ing\b|\b(?:\w{3,}ed|birthday"
    r"|\d+)\b"
)
_HABIT = regex.compile(r"\b(?:every|each|usually|always|from|didn['’]t|was|were|had|never|\w{3,}ed)\b")


def last_day(memory: Memory) -> date | None:
    """The latest day that "until March" or "for the next two weeks" can mean. None if there is more to it."""
    if not memory.time or not claims_of(memory.value):
        return None
    first, *others = claims_of(memory.value)
    # Whatever else the sentence tells of the speaker would go with it.
    if any(other.words and other.has(other.language.first_person) for other in others):
        return None
    language, today = first.language, memory.time.date()
    if not (match := language.pattern(language.until).search(first.text)):
        passing = _FOR_NOW.search(first.text)
        if not passing or _LASTING.search(memory.value) or first.values or first.cue or not first.holds:
            return None
        return today + timedelta(_DAYS.get(passing["end"].lower().removeprefix("this "), 1))
    # "I work from Monday until Friday" and "I lived there until May" are not about to end.
    if _HABIT.search(regex.sub(r"\b(?:am|is|are|['’]m) \w+ed\b", "", match.string[: match.start()].lower())):
        return None
    end = match["end"].lower()
    year = int(named[0]) if (named := _YEAR.search(end)) else today.year + 1 if "next year" in end else None
    for number, names in enumerate(language.months, 1):
        if language.has(names, end):
            year = year or today.year + (number < today.month)
            return date(year, number, monthrange(year, number)[1])
    if _WITHIN_A_WEEK.search(end):
        return today + timedelta(14 if "next" in end else 7)
    if span := _SPAN.search(end):
        count = _COUNTS.get(span["count"]) or int(span["count"] or 1 + ("next" in end))
        return today + timedelta(count * _DAYS[span["unit"]])
    return date(year, 12, 31) if year else None
