"""Gold as training needs it: what each item does, and which turns it rests on."""

from collections.abc import Mapping
from dataclasses import replace

from memsys import Change

from .items import Case, as_memories
from .metrics import accepted
from .rows import StoredItem

_GRAM = 6
_MIN_QUOTED = 0.3


def gold_changes(row_id: str, case: Case) -> tuple[Change, ...] | None:
    """Items that the reviewers rejected are left out."""
    if case.gold is None:
        return None
    before = dict(
        zip((item.memory_id for item in case.before), as_memories(row_id, case.before), strict=True)
    )
    said = [turn for turn in case.turns if turn.role == "user"]
    letters = {turn.id: _letters(turn.text) for turn in said}
    changes = []
    for item in accepted(case.gold):
        if item.memory_id in before:
            continue
        [memory] = as_memories(row_id, [item])
        if stale := before.get(item.memory_id.removesuffix("_updated")):
            # These items cite nothing, but the release ends each dialogue with the contradiction.
            ending = tuple(turn.id for turn in said[-2:])
            changes.append(Change("modify", replace(memory, evidence=ending), stale.id))
        else:
            changes.append(Change("add", replace(memory, evidence=_quoted_turns(item, letters))))
    return tuple(changes)


def _quoted_turns(item: StoredItem, letters: Mapping[str, bytes]) -> tuple[str, ...]:
    """By the quotation, because an item's `utterance_index` is often wrong."""
    quote = _letters(str(item.evidence.get("text") or "")) if isinstance(item.evidence, dict) else b""
    grams = {quote[start : start + _GRAM] for start in range(len(quote) - _GRAM + 1)}
    shared = {turn: sum(gram in text for gram in grams) for turn, text in letters.items()}
    least = max(1, _MIN_QUOTED * len(grams), *shared.values())
    return tuple(turn for turn, count in shared.items() if count >= least)


def _letters(text: str) -> bytes:
    return "".join(text.casefold().split()).encode()
