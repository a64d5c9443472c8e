"""The names in a text, as far as capitals show them, and its e-mail addresses."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from .numbers import CALENDAR_WORD

_WORD = re.compile(r"[\w.+-]{1,64}@[\w.-]*\w|[^\W\d_]+[+#]*")
_TITLES = {"mr", "mrs", "ms", "dr", "doctor", "prof", "professor", "st", "saint"}
_NOT_NAMES = {"i", "a", "the", "user", "am", "pm", *_TITLES}
# Any word has a capital at the start of a sentence, so there only what follows shows a name.
_AFTER_NAME = re.compile(r"( [A-Z]\w+)? (is (my|his|her|their|the user['’]s)|and (I|the user))\b")


class Name(NamedTuple):
    text: str
    after: str
    """The word before it."""


def are_swapped(first: str, second: str) -> bool:
    """Whether one name stands where the other text has another, which is not its short form."""
    return any(
        one.after == other.after
        and not _shortens(one.text, other.text)
        and not _shortens(other.text, one.text)
        for one, other in product(_unshared(first, second), _unshared(second, first))
    )


def _shortens(short: str, full: str) -> bool:
    letters = iter(full.upper())
    is_acronym = short.isupper() and short[0] == full[0] and all(letter in letters for letter in short)
    return is_acronym or full.startswith(short)


def _unshared(text: str, other: str) -> list[Name]:
    """The runs of name words that the other text does not have, in capitals or without."""
    known = {word.lower() for word in _WORD.findall(_plain(other))}
    names: list[Name] = []
    previous, is_in_name = "", False
    for word, is_name in _words(_plain(text)):
        is_new = is_name and word.lower() not in known
        if is_new and is_in_name:
            names[-1] = Name(f"{names[-1].text} {word}", names[-1].after)
        elif is_new:
            names.append(Name(word, previous))
        previous, is_in_name = word.lower(), is_new
    return names


def _words(text: str) -> Iterator[tuple[str, bool]]:
    """Each word, and whether it is part of a name."""
    previous, end = "", 0
    for found in _WORD.finditer(text):
        word = found[0]
        opens = not previous or (
            previous not in _TITLES and re.search(r"[.!?]\s|\n", text[end : found.start()])
        )
        telling = word[1:] if opens and not _AFTER_NAME.match(text, found.end()) else word
        is_common = word.lower() in _NOT_NAMES or CALENDAR_WORD.fullmatch(word)
        yield word, "@" in word or (telling != telling.lower() and not is_common)
        previous, end = word.lower(), found.end()


def _plain(text: str) -> str:
    """Without accents, and without the dots of "U.S."."""
    text = re.sub(r"\b(?:[A-Z]\.){2,}", lambda found: found[0].replace(".", ""), text)
    return "".join(
        letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter)
    )
