"""The pieces of turns that are recalled, each with what is known about it when it is written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from memsys.errors import Failure
from memsys.io.keywords import keywords
from memsys.io.text import is_question, sentences, turn_chunks
from memsys.protocols import Extractor
from memsys.records import Memory, Turn
from memsys.runtime import usage

from .periods import Period
from .relative import relative_dates, with_dates


@dataclass(frozen=True, slots=True)
class Chunk:
    memory: Memory
    """The words as they were said."""
    shown: Memory
    """What is recalled: the same, with its dates resolved."""
    session: str | None = None
    """None for a loaded memory, which has no context."""
    by_user: bool = True
    periods: tuple[Period, ...] = ()
    """What its relative dates mean."""
    facts: tuple[str, ...] = ()

    @classmethod
    def of(cls, memory: Memory, resolves_dates: bool, session: str | None = None) -> "Chunk":
        if not resolves_dates or not memory.time:
            return cls(memory, memory, session)
        today = memory.time.date()  # In the speaker's own zone, where "yesterday" was meant.
        periods = tuple(period for _, period in relative_dates(memory.value, today))
        shown = replace(memory, value=with_dates(memory.value, today)) if periods else memory
        return cls(memory, shown, session, periods=periods)

    @property
    def text(self) -> str:
        return self.memory.value

    @property
    def questions(self) -> str:
        return " ".join(filter(is_question, sentences(self.text)))


def chunks_of(turn: Turn, size: int, resolves_dates: bool, facts: Sequence[str]) -> Iterator[Chunk]:
    """Each fact goes to the chunk with which it shares most words."""
    memories = list(turn_chunks(turn, size))
    words = [set(keywords(memory.value)) for memory in memories] if facts else []
    owned: dict[int, list[str]] = {}
    for fact in facts if memories else ():
        shared = [len(said.intersection(keywords(fact))) for said in words]
        owned.setdefault(shared.index(max(shared)), []).append(fact)
    by_user = turn.role == "user"
    for number, memory in enumerate(memories):
        # An assistant's "today" is mostly in a draft or an example, and no event.
        chunk = Chunk.of(memory, resolves_dates and by_user, turn.session)
        yield replace(chunk, by_user=by_user, facts=tuple(owned.get(number, ())))


def extracted_facts(extractor: Extractor, turns: Sequence[Turn]) -> dict[str, list[str]]:
    """By the ids of the turns that they cite."""
    try:
        # Without dates, a session that recurs on another day makes the same calls, which are cached.
        found = extractor.extract([replace(turn, time=None) for turn in turns])
    except Failure as failure:
        usage.report(failure)
        return {}
    facts: dict[str, list[str]] = {}
    for memory in found:
        if {turn.id for turn in turns}.isdisjoint(memory.evidence):
            usage.count("fact_cites_no_turn")
        for key in memory.evidence:
            facts.setdefault(key, []).append(memory.value)
    return facts
