"""Decides by keyword whether a memory claims a value, so that scoring needs no model."""

import re

from .topics import TOPICS

_CLAUSE_END = re.compile(r"[;.!?]|\b(?:and|but|now|instead(?! of))\b|\bto (?=play|learn)", re.IGNORECASE)
_ENDED = re.compile(
    r"\b(not|no longer|never|former(ly)?|previous(ly)?|used to|quit|left|sold|stopped|dropped|gave up"
    r"|sick of|instead of|(moved|switched|changed)( \w+)? from|rehomed|dislikes?)\b|n['’]t\b",
    re.IGNORECASE,
)
_RETRACTED = re.compile(r"\b(forget|mistake|retract\w*|never true|not true)\b", re.IGNORECASE)
_VALUE = re.compile(
    rf"\b({'|'.join(value for topic in TOPICS for value in topic.values)})s?\b", re.IGNORECASE
)
_TOPIC_OF = {value.lower(): topic for topic in TOPICS for value in topic.values}


def claims(text: str, value: str) -> bool:
    """Whether the text gives the value as current, and does not hedge it with a rival value."""
    current = current_values(text)
    rivals = [other for other in current if _TOPIC_OF[other] is _TOPIC_OF[value.lower()]]
    return rivals == [value.lower()]


def current_values(text: str) -> set[str]:
    """The values, in lower case, that the text mentions without saying that they are over or untrue."""
    if _RETRACTED.search(text):
        return set()
    current = set()
    for clause in _CLAUSE_END.split(text):
        start = 0
        for mention in _VALUE.finditer(clause):
            # In "moved from Oslo to Lima", a word that ends a fact reaches only as far as the next value.
            over = _ENDED.search(clause, start, mention.start()) or "a new home" in clause
            if not over:
                current.add(mention[1].lower())
            start = mention.end()
    return current
