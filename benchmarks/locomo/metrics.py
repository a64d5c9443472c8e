"""LoCoMo's official answer score."""

import string
from collections import Counter
from functools import cache
from statistics import fmean
from typing import Any

import regex

from ..matching import f1

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_DROPPED = regex.compile(r"\b(?:an?|and|the)\b")
_LIST_CATEGORY, _OPEN_CATEGORY = 1, 3


def answer_f1(answer: str, gold: str, category: int) -> float:
    if category == _LIST_CATEGORY:  # Each listed part takes its best match, and extra parts cost nothing.
        return fmean(max(_token_f1(given, part) for given in answer.split(",")) for part in gold.split(","))
    return _token_f1(answer, gold.partition(";")[0] if category == _OPEN_CATEGORY else gold)


def _token_f1(answer: str, gold: str) -> float:
    given, wanted = _stems(answer), _stems(gold)
    return f1((given & wanted).total(), wanted.total(), given.total())


def _stems(text: str) -> Counter[str]:
    return Counter(map(_stemmer().stem, _DROPPED.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()))


@cache
def _stemmer() -> Any:
    """NLTK's differs from other Porter stemmers, and the official scorer uses it. It is slow to import."""
    from nltk.stem import PorterStemmer

    return PorterStemmer()
