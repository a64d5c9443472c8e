"""Reads by keyword what a memory says about each fact of a case, so that scoring needs no model."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from memsys import Memory

from . import cues

Key = tuple[str, ...]
"""The words for one thing. One that ends in `*` is a stem."""
Reading = Literal["current", "past", "denied", "asked"]

_ACCENTS = re.compile("[\u0300-\u036f]")  # Not the voicing marks of kana, which make another word.
_SPELLINGS = str.maketrans({"’": "'", "ł": "l", "ø": "o"})


@dataclass(frozen=True)
class Mention:
    key: Key
    reading: Reading
    owner: Key
    """Empty for the user."""
    setting: str
    """Its sentence and the memory's first, which may say that it is only a quotation or a game."""
    is_in_question: bool


def fold(text: str) -> str:
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", plain).translate(_SPELLINGS)


@lru_cache(maxsize=4096)
def pattern(key: Key) -> re.Pattern[str]:
    """Finds a key in folded text. An empty key is found nowhere."""
    return re.compile("|".join(_word(fold(word)) for word in key) or "(?!)")


def _word(word: str) -> str:
    if word.isdigit():  # With or without a thousands separator, and also in "75mg".
        return rf"(?<!\d){word[:-3]}{'[,. ]?' * (len(word) > 3)}{word[-3:]}(?!\d)"
    if not word.isascii():
        return re.escape(word)
    letters = re.escape(word.rstrip("*")).replace(r"\ ", "[ -]?")
    return rf"(?<![a-z]){letters}" + ("[a-z]*" if word.endswith("*") else "(?:e?s)?(?![a-z])")


def mentions(memory: Memory, keys: Sequence[Key], people: Sequence[Key]) -> Iterator[Mention]:
    """`people` are those, other than the user, whose facts the case has."""
    sentences = [part.strip() for part in cues.SENTENCE_END.split(fold(memory.value)) if part.strip()]
    speaker = next((person for person in people if pattern(person).search(fold(memory.speaker or ""))), ())
    last_named: Key = ()
    for sentence, following in zip(sentences, [*sentences[1:], ""], strict=False):
        named = _found(sentence, people)
        found = _found(sentence, keys)
        for place, (start, end, key) in enumerate(found):
            # A cue reaches only as far as the next key: "moved from Oslo to Lima" does not end Lima.
            left = max((other[1] for other in found[:place] if other[2] != key), default=0)
            right = min((other[1] for other in found[place + 1 :] if other[2] != key), default=len(sentence))
            reading = _reading(sentence, sentence[left:start], sentence[end:right])
            is_question = sentence.endswith("?")
            if is_question and not cues.FIRST_PERSON.search(sentence):
                reading = _answered(sentence, following)
            owner = _owner(sentence, start, named, speaker, last_named)
            yield Mention(key, reading, owner, f"{sentences[0]}\n{sentence}", is_question)
        for _, end, person in named:
            last_named = person
            speaker = person if cues.LABEL.match(sentence, end) else speaker


def _found(sentence: str, keys: Sequence[Key]) -> list[tuple[int, int, Key]]:
    return sorted((*match.span(), key) for key in set(keys) for match in pattern(key).finditer(sentence))


def _reading(sentence: str, before: str, after: str) -> Reading:
    lead = cues.CLAUSE_END.split(cues.NO_DENIAL.sub("", before))[-1]
    tail = cues.CLAUSE_END.split(cues.NO_DENIAL.sub("", after))[0]
    if cues.FROM.search(lead) and (cues.TO.match(after) or cues.CHANGE.search(sentence)):
        return "denied" if cues.DENIED_BEFORE.search(lead) else "past"
    lead = cues.TO_THE_NEW.sub("", lead)
    if cues.DENIED_BEFORE.search(lead) or cues.DENIED_AFTER.search(tail) or cues.DENIED_LATER.search(after):
        return "denied"
    if cues.PAST_BEFORE.search(lead) or cues.PAST_AFTER.search(tail) or cues.ENDED_ON.search(sentence):
        return "past"
    return "current"


def _answered(question: str, reply: str) -> Reading:
    """A backend may keep "Are you vegetarian? Yes." as it was said."""
    if not reply or not cues.ADDRESSED.search(question):
        return "asked"
    return "denied" if cues.NO.match(reply) else "current"


def _owner(
    sentence: str, start: int, named: Sequence[tuple[int, int, Key]], speaker: Key, last_named: Key
) -> Key:
    """The nearest subject before the key, or else a person after it: "Ghent is my sister's home"."""
    if earlier := [one for one in named if one[1] <= start]:
        _, end, person = earlier[-1]
        if cues.LABEL.match(sentence, end) or not cues.THE_USER.search(sentence, end, start):
            return person
        return speaker
    if cues.THE_USER.search(sentence, 0, start) and not _describes_next(sentence, start, named):
        return speaker
    if named and not cues.CLAUSE_END.search(sentence, start, named[0][0]):
        return named[0][2]
    return last_named if last_named and cues.THIRD_PERSON.search(sentence, 0, start) else speaker


def _describes_next(sentence: str, start: int, named: Sequence[tuple[int, int, Key]]) -> bool:
    """As in "I have a vegan brother", where the key describes the person straight after it."""
    return bool(named) and len(sentence[start : named[0][0]].split()) == 1
