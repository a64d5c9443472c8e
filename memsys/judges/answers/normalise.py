"""One spelling for what can be written in several: case, accents, contractions and numbers."""

import re
import unicodedata
from collections.abc import Callable

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(_SMALL.split())}
_VALUES |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_IRREGULAR = {"third": "three", "fifth": "five", "eighth": "eight", "ninth": "nine", "twelfth": "twelve"}
_MONTH = r"(?:jan|feb|march|apr|may|june|july|aug|sept|oct|nov|dec)(?:uary|ruary|il|ust|ember|ober)?\b"

_UNITS = "|".join(_SMALL.split()[1:10])
_UNDER_100 = rf"(?:(?:{'|'.join(_TENS.split())})(?:[ -](?:{_UNITS}))?|{'|'.join(_SMALL.split())})\b"
_SCALE = rf"(?:{'|'.join(_SCALES)})\b"
_SCALED = rf"(?:{_UNDER_100}|a|\d{{1,9}}(?:\.\d+)?)(?: {_SCALE})+(?:(?: and)? {_UNDER_100}(?: {_SCALE})*)*"
_SPELT = re.compile(rf"\b(?:{_SCALED}|{_UNDER_100})")
_REWRITES: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"[‘’`]", "'"),
    (r"[‐‑–]", "-"),
    (r"\bcan(?:'t|not)\b", "can not"),
    (r"\bwon't\b", "will not"),
    (r"n't\b", " not"),
    (r"(?<=\d),(?=\d{3}\b)", ""),
    (r"(?<=\d) ?([ap])\.?m\b", r" \1m"),
    (r"\b(1[3-9]|2[0-3])(:[0-5]\d)\b(?! [ap]m|:)", lambda time: f"{int(time[1]) - 12}{time[2]} pm"),
    (r"(?<![\d.])(\d+\.[1-9])0\b(?!\.\d)", r"\1"),
    (r"(?<=\d)(?:st|nd|rd|th|[.:]00?)\b(?![.:]\d)", ""),
    (r"\btwice\b", "2 times"),
    (r"\bonce\b(?= a | per |\W*$)", "1 time"),
    (r"\ba (?=(?:day|week|month|year)s? ago)", "1 "),
    *((rf"\b{ordinal}\b", cardinal) for ordinal, cardinal in _IRREGULAR.items()),
    (r"\b(four|six|seven|ten|eleven|\w+teen)th\b", r"\1"),
    (r"\b(twent|thirt|fort|fift|sixt|sevent|eight|ninet)ieth\b", r"\1y"),
    # "First" and "second" are numbers only after "twenty" and the like, or in a date.
    *(
        (
            rf"(?:(?<=(?:ent|irt)y[ -])|\b({_MONTH} (?:the )?)){ordinal}\b|\b{ordinal}(?= of {_MONTH})",
            rf"\1{cardinal}",
        )
        for ordinal, cardinal in (("first", "one"), ("second", "two"))
    ),
]


def normalise(text: str) -> str:
    text = re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", text).casefold())
    text = re.sub(r"[^\S\n]+", " ", unicodedata.normalize("NFC", text)).strip()
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return _SPELT.sub(_in_digits, text)


def _in_digits(match: re.Match[str]) -> str:
    total = group = 0.0
    for word in re.split("[ -]", match[0]):
        if word in ("dozen", "hundred"):
            group *= _SCALES[word]
        elif word in _SCALES:
            total, group = total + group * _SCALES[word], 0
        elif word != "and":
            group += 1 if word == "a" else _VALUES[word] if word in _VALUES else float(word)
    return f"{total + group:.15g}"
