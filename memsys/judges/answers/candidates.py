"""Lists: a gold that has several items, and a reply that offers several candidates in the hope of a hit."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from memsys.io.text import terms
from memsys.judges.answers.facts import Facts

# Not the comma of "May 7, 2023", nor a slash between digits.
_SEPARATOR = re.compile(r"([;\n|、，]|(?<!\d)/|(?<=\d{4}),|,(?! ?\d{4}\b)|\b(?:and|or|but)\b)")
_ALTERNATIVE = re.compile(
    r"\b(?:or|maybe|perhaps|possibly|alternatively|otherwise|(?:could|might) also|it (?:could|might) be)\b"
)
_UNSURE = re.compile(
    r"\b(?:either|maybe|perhaps|possibly|alternatively|(?:could|might|may) (?:also |have )?be)"
)
_LIST_END = re.compile(r"\. |\b(?:which|who|where|including|such as|especially|mainly|primarily|because)\b")
_RANGE = re.compile(r"(?:between (?=\d+ and)|(?<!from )\b(?=\d+ to))(\d+) (?:and|to) (\d+)\b")
_ITEM_FACTS = 3
"""The most facts in an item of a list. A longer part is a clause."""
_RIVALS_PER_ITEM = 2


@dataclass(frozen=True)
class _Part:
    facts: Facts
    is_alternative: bool
    """Whether a word such as "or" joins it to the part before."""


def misses_most_items(gold: str, given: Facts, asked: Facts) -> bool:
    items = [new for part in _parts(gold) if (new := part.facts - asked)]
    if any(len(item) > _ITEM_FACTS for item in items):  # A clause may be there in other words.
        return False
    return 2 * sum(item.meets(given) for item in items) < len(items) and len(items) > 2


def distinctive(reply: str, wanted: Facts) -> Facts:
    """Without words that candidates share, such as "vitamin" in "vitamin A, vitamin B or vitamin C"."""
    counts = Counter(word for part in _parts(reply) for word in part.facts.words)
    shared = frozenset(word for word, count in counts.items() if count > 1)
    return replace(wanted, words=wanted.words - shared) or wanted


def hedges(reply: str, wanted: Facts, asked: Facts) -> bool:
    """Whether the gold is only one side of an "or"."""
    for one, other in pairwise(_parts(reply)):
        holds = [2 * len(wanted.missing_from(part.facts)) <= len(wanted) for part in (one, other)]
        rival = other if holds[0] else one
        is_like_gold = len(rival.facts - asked) <= max(_ITEM_FACTS, len(wanted))
        is_offered = other.is_alternative and (is_like_gold or _UNSURE.search(reply))
        if is_offered and any(holds) and _rivals([rival], wanted, asked):
            return True
    # In "Lima, Oslo or Cork", the "or" is not next to Lima.
    return len(wanted) <= _ITEM_FACTS and any(
        any(part.is_alternative for part in listed[1:]) and _rivals(listed, wanted, asked)
        for listed in _lists(reply, wanted, asked)
    )


def takes_other_option(question: str, reply: str, truth: Facts) -> bool:
    """Of a question's "tea or coffee", whether the reply puts the wrong one first, or takes both."""
    before, has_options, after = question.rpartition(" or ")
    sides = [list(reversed(terms(before))), terms(after)]
    own = next((side for side in sides if truth.words & set(side[:_ITEM_FACTS])), None)
    if not has_options or own is None:
        return False
    other = sides[sides[0] is own]
    rival = next((word for word in other if word not in truth.words and word not in own[:1]), None)
    said = terms(re.sub(r"^(?:between|of|out of) [^,]*,", "", reply))
    if rival not in said:
        return False
    first_of_gold = min((said.index(word) for word in truth.words if word in said), default=0)
    return said.index(rival) < first_of_gold or bool(re.search(r"\bboth\b", reply))


def gives_a_range(reply: str, gold: str, wanted: Facts) -> bool:
    """Whether the number that was asked for is only one end of "2 to 5"."""
    ends = {end for found in _RANGE.findall(reply) for end in found}
    return not _RANGE.search(gold) and bool(wanted.numbers & ends) and not ends <= wanted.numbers


def names_too_many(reply: str, gold: str, wanted: Facts, asked: Facts) -> bool:
    """Whether the gold is in a list with more than two rivals for each of its items."""
    items = list(_parts(gold))
    allowed = _RIVALS_PER_ITEM * max(1, len(items))
    lines = [facts for line in re.split(r"[\n;|]", reply)[1:] if (facts := Facts.of(line))]
    if sum(not wanted.meets(line) for line in lines) > allowed:
        return True
    if any(len(item.facts - asked) > _ITEM_FACTS for item in items):
        return False
    parts = list(_parts(reply))
    if len(parts) == 1 and all(map(Facts.of, reply.split())):  # Strung together without a word between them.
        return len(parts[0].facts - asked - wanted) > 1 + _RIVALS_PER_ITEM * len(wanted)
    # In a sentence, some of what looks like a rival describes the answer. In a bare list, none does.
    is_bare = all(len(part.facts) < _ITEM_FACTS and not asked.meets(part.facts) for part in parts)
    return any(_rivals(listed, wanted, asked) + is_bare > allowed for listed in _lists(reply, wanted, asked))


def _rivals(parts: list[_Part], wanted: Facts, asked: Facts) -> int:
    """Only a date or a number can be the rival of one."""
    others = [part.facts - asked for part in parts if not wanted.meets(part.facts)]
    return sum(bool(facts if wanted.words else facts.dates or facts.numbers) for facts in others)


def _lists(reply: str, wanted: Facts, asked: Facts) -> Iterator[list[_Part]]:
    """The runs of short parts around a mention of the gold, within a sentence."""
    longest = min(_ITEM_FACTS, max(2, len(wanted)))
    for sentence in _LIST_END.split(reply):
        runs: list[list[_Part]] = [[]]
        for part in _parts(sentence):
            if wanted.meets(part.facts) or len(part.facts - asked) <= longest:
                runs[-1].append(part)
            else:
                runs.append([])
        yield from (run for run in runs if any(wanted.meets(part.facts) for part in run))


def _parts(text: str) -> Iterator[_Part]:
    link = ""
    for piece in _SEPARATOR.split(text):
        link += " " + " ".join(piece.split()[:3])
        if facts := Facts.of(piece):
            yield _Part(facts, bool(_ALTERNATIVE.search(link)))
            link = ""
