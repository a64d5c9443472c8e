"""What has to go with a memory, so that nothing in the store can say it again."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from memsys.grounding import content_words
from memsys.records import Memory
from memsys.store.file import Entry


@dataclass(frozen=True)
class Erasure:
    memories: list[Memory]
    turns: dict[str, str | None]
    """What is left of each turn that is touched, by its id."""

    def applied_to(self, journal: Sequence[Entry]) -> list[Entry]:
        texts = ((entry, self.turns.get(entry.turn.id, entry.turn.text)) for entry in journal)
        return [
            entry._replace(turn=replace(entry.turn, text=text)) for entry, text in texts if text is not None
        ]


def earlier_versions(memory: Memory, everything: Sequence[Memory]) -> list[Memory]:
    """The latest first."""
    found = [memory]
    for later in found:
        found += [old for old in everything if old.superseded_by == later.id and old not in found]
    return found[1:]


def plan_erasure(
    memory: Memory, everything: Sequence[Memory], journal: Sequence[Entry], replayed: bool
) -> Erasure:
    """With `replayed`, the memories are made anew from the journal, which is all there is to edit."""
    quotes = _quoting(memory.value)
    gone = [memory, *earlier_versions(memory, everything)]
    cited = {key for one in gone for key in one.evidence}
    turns: dict[str, str | None] = {}
    unanswered: set[str] = set()  # Sessions whose latest user turn is erased: a reply tends to repeat it.
    for turn, _, recalled in journal:
        is_source = turn.id in cited or quotes(turn.text)
        if turn.role == "user":
            (unanswered.add if is_source else unanswered.discard)(turn.session)
        if turn.role == "assistant" and (turn.session in unanswered or not turns.keys().isdisjoint(recalled)):
            turns[turn.id] = None
        elif is_source:
            # The rest of a long turn is other memories, which nobody has asked to erase.
            rest = turn.text.replace(memory.value, "").strip() if replayed else ""
            turns[turn.id] = rest if rest and memory.value in turn.text and not quotes(rest) else None
    words = content_words(memory.value)

    def restates(other: Memory) -> bool:
        if turns.keys().isdisjoint(other.evidence):
            return quotes(other.value)
        return bool(other.superseded_by or words & content_words(other.value) or quotes(other.value))

    return Erasure([*gone, *(other for other in everything if other not in gone and restates(other))], turns)


def _quoting(value: str) -> Callable[[str], bool]:
    """A text that only shares a word such as "Thanks" with a memory does not quote it."""
    words = value.strip().rstrip(".!?。").split()
    pattern = re.compile(r"\s+".join(map(re.escape, words)), re.IGNORECASE)
    if len(content_words(value)) < 2:
        return lambda text: bool(pattern.fullmatch(text.strip().rstrip(".!?。")))
    return lambda text: bool(pattern.search(text))
