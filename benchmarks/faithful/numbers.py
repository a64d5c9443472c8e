"""The numbers, dates and times of an English text, however they are spelt."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

_CARDINALS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"
)
_ORDINALS = (
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth fortieth fiftieth "
    "sixtieth seventieth eightieth ninetieth"
)
_VALUES = {
    word: value
    for words in (_CARDINALS, _ORDINALS)
    for word, value in zip(words.split(), [*range(20), *range(20, 100, 10)], strict=True)
}
_SCALES = {"dozen": 12, "hundred": 100, "k": 10**3, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_TENS = "|".join(_CARDINALS.split()[20:])
_ONES = "|".join(word for word, value in _VALUES.items() if 0 < value < 10)
_SMALL = rf"(?:(?:{_TENS})[ -](?:{_ONES})|{'|'.join(_VALUES)})\b"
_SCALE = rf"(?:{'|'.join(_SCALES)})\b"
_DIGITS = r"\d+(?:\.\d+)?"
_SPELT = re.compile(
    rf"\b(?:{_SMALL}|{_DIGITS}(?= ?{_SCALE})|a(?= {_SCALE}))(?: ?{_SCALE}(?:(?: and)? {_SMALL})?)*", re.I
)
# Not from `calendar`, whose names follow the locale.
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

# Applied in order: the idioms before number words become digits, and the spellings after.
_IDIOMS = {
    r"\bonce(?= (a|an|per|every|each|daily|weekly|monthly)\b)": "1 time",
    r"\btwice\b": "2 times",
    r"\bhalf a dozen\b": "6",
    r"\bhalf an hour\b": "30 minutes",
    r"\b(?:an?|one) (hour|day|week|month|year) and a half\b": r"1.5 \1s",
    r"\b(noon|midday)\b": "12 pm",
    r"\bmidnight\b": "12 am",
    r"([$€£][\d.]+) ?m\b": r"\1 million",
    r"(\d) ?bn\b": r"\1 billion",
    r"(?<=\d),(?=\d{3}\b)": "",
}
_SPELLINGS = {
    r"(\d) and a half\b": r"\1.5",
    r"\b(19|20) (\d\d)\b(?!:)": r"\1\2",
    r"\bat (\d\d?) ([1-5][05])\b": r"at \1:\2",
    r"\bhalf past (\d+)": r"\1:30",
    r"\b(?:a )?quarter past (\d+)": r"\1:15",
    r"(\d) o['’]clock": r"\1:00",
    r"(\bat \d+|:\d\d) in the morning": r"\1 am",
    r"(\bat \d+|:\d\d) in the (afternoon|evening)": r"\1 pm",
    r"(?<=\d)(st|nd|rd|th)\b": "",
    r"\b19(\d0s)\b": r"\1",
}
_ISO_DATE = re.compile(r"\b(\d{4})[-/](\d\d?)[-/](\d\d?)\b")
_SHORT_DATE = re.compile(r"\b(\d\d?)[-/.](\d\d?)[-/.](\d{4})\b")
# Groups of digits, unless they are a span of years.
_CODE = re.compile(r"(?<![\d.:])(?!(?:19|20)\d\d-(?:19|20)\d\d\b)\(?\d{2,}\)?(?:[ -]\d{2,})+(?![.:]?\d)")
_CODE_DIGITS = 7

# Each unit's kind, and its size in the kind's smallest unit.
_UNITS = {
    "minutes?|mins?": ("duration", 1),
    "hours?|hrs?": ("duration", 60),
    "days?": ("duration", 1440),
    "weeks?": ("duration", 10080),
    "months?": ("duration", 43800),
    "years?|yrs?": ("duration", 525600),
    "decades?": ("duration", 5256000),
    "cm|centimet(?:er|re)s?": ("length", 1),
    "m|met(?:er|re)s?": ("length", 100),
    "km|kilomet(?:er|re)s?": ("length", 100000),
    "miles?": ("length", 160934),
    "mg|milligrams?": ("mass", 1),
    "g|grams?": ("mass", 1000),
    "kg|kilos?|kilograms?": ("mass", 1000000),
    "lbs?": ("mass", 453592),
}
_CLOCK = r"(?P<hour>\d\d?)(?=:\d\d| ?[ap]\.?m\b)(?::(?P<minute>\d\d))?(?: ?(?P<half>[ap])\.?m\b)?"
# "May", "March" and the short forms are other words too, unless they have a capital.
_MONTH = "|".join([*(name for name in _MONTHS if name[:2] != "Ma"), "(?-i:March|Sept)"])
_MONTH += f"|(?-i:{'|'.join(name[:3] for name in _MONTHS)})"
CALENDAR_WORD = re.compile(rf"\b(?:(?P<month>{_MONTH})|(?:{'|'.join(_WEEKDAYS)})s?)\b", re.I)
_NUMBER = re.compile(
    rf"\b{_CLOCK}|(?P<digits>{_DIGITS})(?:[ -]?(?P<unit>{'|'.join(_UNITS)})\b)?"
    rf"|{CALENDAR_WORD.pattern}",
    re.I,
)
_CALENDAR = ("month", "weekday")


class Number(NamedTuple):
    text: str
    start: int
    value: Decimal
    kind: str = ""
    """What it measures, where the text says so."""
    size: Decimal = Decimal(0)
    """The value in a unit that is common to its kind."""

    def equals(self, other: "Number") -> bool:
        if (self.kind and other.kind) or self.kind in _CALENDAR or other.kind in _CALENDAR:
            return (self.kind, self.size) == (other.kind, other.size)
        return self.value == other.value


def reconcile(first: str, second: str) -> tuple[str, str] | None:
    """The texts with equal numbers spelt alike, or None if each has a number that the other lacks.

    The entailment model takes two spellings of one number for a contradiction. A date such as 04/07/2010 is
    read in whichever order agrees with the other text.
    """
    for day_first in (True, False):
        one, other = _in_digits(first, day_first), _in_digits(second, day_first)
        unpaired, extra = list(_numbers(one)), []
        # From the end, so that a replacement does not move the numbers still to come.
        for number in reversed(list(_numbers(other))):
            equal = next((candidate for candidate in unpaired if candidate.equals(number)), None)
            if equal is None:
                extra.append(number)
                continue
            unpaired.remove(equal)
            if equal.kind == number.kind or ":" in equal.text + number.text:
                other = other[: number.start] + equal.text + other[number.start + len(number.text) :]
        if not _groups(unpaired) & _groups(extra):
            return one, other
    return None


def _groups(numbers: list[Number]) -> set[str]:
    """A weekday in one text and a month or an amount in the other are different details, and no conflict."""
    return {number.kind if number.kind in _CALENDAR else "amount" for number in numbers}


def _in_digits(text: str, day_first: bool) -> str:
    def short_date(found: re.Match[str]) -> str:
        day, month = (found[1], found[2]) if day_first else (found[2], found[1])
        return _date(found[3], month, day) or _date(found[3], day, month) or found[0]

    text = _ISO_DATE.sub(lambda found: _date(*found.groups()) or found[0], text)
    text = _SHORT_DATE.sub(short_date, text)
    text = _CODE.sub(_joined, text)
    for pattern, replacement in _IDIOMS.items():
        text = re.sub(pattern, replacement, text, flags=re.I)
    text = _SPELT.sub(_spelt_value, text)
    for pattern, replacement in _SPELLINGS.items():
        text = re.sub(pattern, replacement, text, flags=re.I)
    return text


def _date(year: str, month: str, day: str) -> str | None:
    return f"{int(day)} {_MONTHS[int(month) - 1]} {year}" if 1 <= int(month) <= 12 else None


def _joined(found: re.Match[str]) -> str:
    """A telephone or account number is one number, however it is grouped."""
    digits = re.sub(r"\D", "", found[0])
    return digits if len(digits) >= _CODE_DIGITS else found[0]


def _spelt_value(found: re.Match[str]) -> str:
    before, after = found.string[: found.start()].lower(), found.string[found.end() :]
    is_pronoun = before.endswith(("no ", "the ", "this ", "that ")) or after.startswith(" of ")
    if found[0].lower() == "one" and is_pronoun:
        return found[0]
    total = group = Decimal(0)
    for word in re.findall(rf"{_DIGITS}|[a-z]+", found[0].lower()):
        if word in _SCALES:
            group = (group or Decimal(1)) * _SCALES[word]
            if _SCALES[word] >= 1000:
                total, group = total + group, Decimal(0)
        else:
            group += Decimal(word if word[0].isdigit() else _VALUES.get(word, 0))
    return f"{(total + group).normalize():f}"


def _numbers(text: str) -> Iterator[Number]:
    for found in _NUMBER.finditer(text):
        yield Number(found[0], found.start(), *_read(found))


def _read(found: re.Match[str]) -> tuple[Decimal, str, Decimal]:
    """Its value, kind and size. A time's value is on a 12-hour dial, so that "at 3" can be "15:00"."""
    if found["hour"]:
        hour, half = int(found["hour"]), (found["half"] or "").lower()
        value = (hour % 12 or 12) + Decimal(found["minute"] or 0) / 100
        is_late = half == "p" or hour > 12
        return value, "clock" if half or is_late else "", value + 100 * is_late
    if found["digits"]:
        value = Decimal(found["digits"])
        units = (unit for name, unit in _UNITS.items() if re.fullmatch(name, found["unit"] or "", re.I))
        kind, size = next(units, ("", 1))
        return value, kind, value * size
    kind, names = ("month", _MONTHS) if found["month"] else ("weekday", _WEEKDAYS)
    position = Decimal(next(at for at, name in enumerate(names) if re.match(name[:3], found[0], re.I)))
    return position, kind, position
