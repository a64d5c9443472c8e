"""What has to go with a memory, so that nothing in the store can say it again."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace

import regex

from memsys.backends.grounding import content_words
from memsys.io.text import SPACED_LETTER, sentences
from memsys.records import Memory
from memsys.store.tables import Entry, Transaction


@dataclass(frozen=True)
class Erasure:
    memories: list[Memory]
    turns: dict[str, str | None]
    """What is left of each turn that is touched, by its id."""

    def applied_to(self, journal: Sequence[Entry]) -> list[Entry]:
        left = []
        for entry in journal:
            if entry.turn.id not in self.turns:
                left.append(entry)
            elif (text := self.turns[entry.turn.id]) is not None:
                left.append(entry._replace(turn=replace(entry.turn, text=text)))
        return left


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
    quotes, words = _quoting(memory.value), content_words(memory.value)
    gone = [memory, *earlier_versions(memory, everything)]
    cited = {key for one in gone for key in one.evidence}
    turns: dict[str, str | None] = {}
    unanswered: set[str] = set()  # Sessions whose latest user turn is erased: a reply tends to repeat it.
    for turn, _, recalled in journal:
        is_source = turn.id in cited or quotes(turn.text) or (not replayed and _says(words, turn.text))
        if turn.role == "user":
            (unanswered.add if is_source else unanswered.discard)(turn.session)
        if turn.role == "assistant" and (turn.session in unanswered or not turns.keys().isdisjoint(recalled)):
            turns[turn.id] = None
        elif is_source:
            # The rest of a long turn is other memories, which nobody has asked to erase.
            rest = turn.text.replace(memory.value, "", turn.id in cited) if replayed else ""
            for sentence in filter(quotes, sentences(rest)):
                rest = rest.replace(sentence, "")
            turns[turn.id] = None if rest == turn.text or quotes(rest) else rest.strip() or None

    def restates(other: Memory) -> bool:
        if turns.keys().isdisjoint(other.evidence):
            return quotes(other.value)
        return bool(other.superseded_by or words & content_words(other.value) or quotes(other.value))

    return Erasure([*gone, *(other for other in everything if other not in gone and restates(other))], turns)


def new_entries(stored: Transaction, user: str, entries: Sequence[Entry], era: str | None) -> list[Entry]:
    """Those that the store has not seen, less the replies that could bring erased text back."""
    is_outdated = era not in (None, stored.era(user))
    new: dict[str, Entry] = {}
    batches: dict[str, str] = {}  # Named by their first new turn, so that a replay makes the same calls.
    answers_erased: dict[str, bool] = {}
    for entry in entries:
        is_known = stored.has_turn(user, (turn := entry.turn).id)
        if turn.role == "user":
            answers_erased[turn.session] = is_known and stored.is_erased(user, turn.id)
        if not is_known and (turn.role == "user" or not (is_outdated or answers_erased.get(turn.session))):
            new[turn.id] = entry._replace(batch=batches.setdefault(entry.batch, turn.id))
    return list(new.values())


def _says(words: Set[str], text: str) -> bool:
    """A backend that rewords what it is told need not cite a turn that repeats or retracts a memory."""
    return len(words) > 1 and any(words <= content_words(sentence) for sentence in sentences(text))


def _quoting(value: str) -> Callable[[str], bool]:
    """A text that only shares a word such as "Thanks" with a memory does not quote it."""
    words = value.strip().rstrip(".!?。").split()
    apart = rf"(?!(?<={SPACED_LETTER}){SPACED_LETTER})"
    pattern = regex.compile(apart + r"\s+".join(map(regex.escape, words)) + apart, regex.IGNORECASE)
    if len(words) < 3 and len(content_words(value)) < 2:
        return lambda text: bool(pattern.fullmatch(text.strip().rstrip(".!?。")))
    return lambda text: bool(pattern.search(text))
