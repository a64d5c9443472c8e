"""Whether questions are in English, the only language in which judges are checked."""

from collections.abc import Sequence
from functools import cache

from memsys.io.text import words

_NOTICEABLE = 0.1
"""The share of questions from which a run counts as partly in another language."""
_OTHERS = ("GERMAN", "DUTCH", "FRENCH", "SPANISH", "PORTUGUESE", "ITALIAN", "SWEDISH", "NORWEGIAN")


def outside_english(questions: Sequence[str]) -> bool:
    return sum(map(_is_foreign, questions)) > _NOTICEABLE * len(questions)


def _is_foreign(question: str) -> bool:
    """By its stop words. A word or two in plain letters, such as "Favourite colour?", tell nothing."""
    found = words(question)
    if len(found) <= 2 and question.isascii():
        return False
    english, *others = (sum(word in stop_words for word in found) for stop_words in _stop_words())
    return english < max(1, *others)


@cache
def _stop_words() -> list[frozenset[str]]:
    from bm25s import stopwords  # Slow to import.

    return [frozenset(getattr(stopwords, f"STOPWORDS_{name}")) for name in ("EN_PLUS", *_OTHERS)]
