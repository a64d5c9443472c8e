"""Scores of a list of memory items against gold. docs/alpsbench.md defines each."""

import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from statistics import fmean

from memsys import Embedder

from .. import faithful, matching
from ..matching import Wanted, f1
from .rows import Item, StoredItem

REJECTION = re.compile(r"\s*\[ERROR.*", re.DOTALL)  # What a reviewer appended to a value.
_MIN_PAIR_SCORE = 0.3
_EXACT_FIELDS = ("label", "value", "type", "preference_attitude", "time_scope", "emotion")


def as_text(field: object) -> str:
    if field is None:
        return ""
    return field if isinstance(field, str) else json.dumps(field, ensure_ascii=False, sort_keys=True)


def exact_f1(gold: Sequence[Item], predicted: Sequence[Item]) -> float:
    """The release's public scorer."""

    def signatures(items: Sequence[Item]) -> Counter[tuple[str, ...]]:
        return Counter(
            tuple(" ".join(as_text(getattr(item, field)).lower().split()) for field in _EXACT_FIELDS)
            for item in items
        )

    if not gold and not predicted:
        return 1.0
    return f1((signatures(gold) & signatures(predicted)).total(), len(gold), len(predicted))


def is_grounded(fact: str, gold: str) -> bool:
    """The release's public scorer for task 4: either text contains the other."""
    fact, gold = (" ".join(text.lower().split()) for text in (fact, gold))
    return bool(fact and gold) and (fact in gold or gold in fact)


def paper_score(gold: Sequence[Item], predicted: Sequence[Item]) -> float:
    """The paper's matcher, from 0 to 100."""
    if not (pairs := paper_pairs(gold, predicted)):
        return 0.0
    return 100 * (0.6 * fmean(pairs.values()) + 0.4 * f1(len(pairs), len(gold), len(predicted)))


def paper_pairs(gold: Sequence[Item], predicted: Sequence[Item]) -> dict[tuple[int, int], float]:
    """The positions of the pairs that it accepts, with their scores."""
    pairs = [(_pair_score(g, p), i, j) for i, g in enumerate(gold) for j, p in enumerate(predicted)]
    accepted: dict[tuple[int, int], float] = {}
    for score, i, j in sorted(pairs, key=lambda pair: -pair[0]):
        if score >= _MIN_PAIR_SCORE and not any(i == row or j == column for row, column in accepted):
            accepted[i, j] = score
    return accepted


def _pair_score(gold: Item, predicted: Item) -> float:
    label = _label_score(as_text(gold.label), as_text(predicted.label) or "UNMAPPED")
    value = _value_score(_normalized(gold.value), _normalized(predicted.value))
    same_type = as_text(gold.type) == (as_text(predicted.type) or "direct")
    gap = abs(_confidence(gold.confidence) - _confidence(predicted.confidence))
    return 0.4 * label + 0.4 * value + 0.1 * same_type + 0.1 * (1 - max(0.0, gap - 0.2) / 0.8)


def _label_score(gold: str, predicted: str) -> float:
    first, second = gold.split("/"), predicted.split("/")
    shared = 0
    while gold and shared < min(len(first), len(second)) and first[shared] == second[shared]:
        shared += 1
    return 2 * shared / (len(first) + len(second))


def _value_score(gold: str, predicted: str) -> float:
    if not gold or not predicted:
        return 0.0
    first, second = set(gold.split()), set(predicted.split())
    return (
        0.6 * len(first & second) / len(first | second) + 0.4 * SequenceMatcher(None, gold, predicted).ratio()
    )


def _normalized(value: object) -> str:
    return " ".join(re.sub(r"[^\w\s/.-]+", " ", as_text(value).lower()).split())


def _confidence(value: object) -> float:
    try:
        number = float(as_text(value))
    except ValueError:
        return 1.0
    return 1.0 if math.isnan(number) else min(max(number, 0.0), 1.0)


def accepted(gold: Sequence[StoredItem]) -> list[StoredItem]:
    """The gold items that the reviewers did not reject."""
    return [item for item in gold if not REJECTION.search(item.value)]


def semantic_f1(embedder: Embedder, gold: Sequence[StoredItem], predicted: Sequence[Item]) -> float | None:
    """None where the reviewers rejected all of the gold."""
    values = [item.value for item in accepted(gold)]
    return matching.semantic_f1(embedder, values, _values(predicted)) if values else None


def faithful_f1(
    matcher: faithful.FaithfulMatcher, gold: Sequence[StoredItem], predicted: Sequence[Item]
) -> float | None:
    """None where the reviewers rejected all of the gold."""
    values = [item.value for item in accepted(gold)]
    return faithful.faithful_f1(matcher, values, _values(predicted)) if values else None


def action_accuracy(
    embedder: Embedder, before: Sequence[StoredItem], gold: Sequence[StoredItem], final: Sequence[Item]
) -> list[tuple[str, float]]:
    """The release tells the actions apart by their ids."""
    old = {item.memory_id: item.value for item in before}

    def wanted(item: StoredItem) -> Wanted:
        if item.memory_id in old:
            return Wanted("retention", item.value)
        stale = old.get(item.memory_id.removesuffix("_updated"))
        return Wanted("addition" if stale is None else "modification", item.value, stale)

    return matching.action_accuracy(embedder, list(map(wanted, gold)), _values(final))


def _values(items: Sequence[Item]) -> list[str]:
    return [as_text(item.value) for item in items]
