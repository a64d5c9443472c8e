"""What a text states, in pieces that can be compared exactly: dates, numbers and stemmed words."""

import re
from dataclasses import dataclass

from memsys.io.text import terms
from memsys.judges.answers.dates import Period, split_dates

_NUMBER = re.compile(r"(?:(?<![^\s(])-)?\d+(?:\.\d+)?")
_MARKED = re.compile(r"\b(\d+)(?::\d\d)?( [ap]m|[a-f])\b")
# Stop words leave out some letters, but "vitamin D" is not "vitamin C". Initials do not count.
_LETTER = re.compile(r"(?<![\w'.])[b-hj-z](?![\w']|\. ?\w)")
_FILLERS = frozenset(
    terms("around approximately roughly since ago likely probably maybe perhaps possibly either")
)


@dataclass(frozen=True)
class Facts:
    dates: frozenset[Period]
    numbers: frozenset[str]
    words: frozenset[str]

    @classmethod
    def of(cls, text: str) -> "Facts":
        """Of a normalised text."""
        dates, rest = split_dates(text)
        numbers = {number.lstrip("0") for number in _NUMBER.findall(rest)}
        words = {*terms(_NUMBER.sub(" ", rest)), *_LETTER.findall(rest)}
        return cls(frozenset(dates), frozenset(numbers), frozenset(words - _FILLERS))

    def __len__(self) -> int:
        return len(self.dates) + len(self.numbers) + len(self.words)

    def __sub__(self, other: "Facts") -> "Facts":
        return Facts(self.dates - other.dates, self.numbers - other.numbers, self.words - other.words)

    def missing_from(self, reply: "Facts") -> "Facts":
        """A date is there if the reply names it, or a time within it."""
        dates = frozenset(date for date in self.dates if not any(d.falls_in(date) for d in reply.dates))
        return Facts(dates, self.numbers - reply.numbers, self.words - reply.words)

    def meets(self, reply: "Facts") -> bool:
        return len(self.missing_from(reply)) < len(self)


def differ_in_mark(gold: str, reply: str) -> bool:
    """Whether the reply has a number of the gold only with another mark: 7 pm for 7 am, or 14C for 14A."""
    marked = set(_MARKED.findall(reply))
    numbers = {number for number, _ in marked}
    return any(found[0] in numbers and found not in marked for found in _MARKED.findall(gold))
