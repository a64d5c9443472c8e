from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime

from memsys.backends.held import Held, merges
from memsys.context import Context
from memsys.io.text import indexed_text
from memsys.protocols import (
    Extractor,
    ResumingExtractor,
    Retriever,
    Updater,
    UpdatingExtractor,
    reads_labels,
    supports,
)
from memsys.records import Change, Memory, Turn
from memsys.runtime import registry
from memsys.statements.expiry import last_day


class Structured:
    """Extracts facts from the dialogue, replaces those that are out of date, and searches the rest."""

    def __init__(
        self,
        context: Context,
        extractor: str = "llm",
        updater: str = "auto",
        retriever: str = "hybrid",
        assistant: bool = False,
        expire: bool = True,
    ) -> None:
        if assistant:
            extractor = registry.with_options(extractor, {"assistant": True})
        self._extractor: Extractor = context.build("extractor", extractor)
        self._joint = None
        if updater.lower() == "auto" and supports(self._extractor, UpdatingExtractor):
            self._joint = self._extractor.changes
        self._updater: Updater = context.build("updater", updater)
        self._retriever: Retriever = context.build("retriever", retriever)
        self._expires = expire
        self._latest: tuple[date, str] | None = None
        """The day and the id of the latest turn."""
        self._asked_on: date | None = None
        self._indexed: list[Memory] | None = None
        self.load(())

    def observe(self, turns: Sequence[Turn]) -> None:
        self._note(turns)
        if self._joint and (changes := self._joint(turns, self.memories())) is not None:
            for change in changes:
                self._apply(replace(change, memory=self._held.with_new_id(change.memory)))
        else:
            self.update(self._extractor.extract(turns))
        if self._latest:
            for key in self._over_by(self._latest[0]):
                self._held.retire(self._held.current[key], self._latest[1])
                self._indexed = None

    def update(self, memories: Sequence[Memory]) -> None:
        # One at a time, because a session may state a fact and then change it.
        for new in map(self._held.with_new_id, memories):
            if merges(self._updater):
                changes = self._updater.merge(new, self._held)
            else:
                change = self._updater.decide(new, list(self._held.current.values()))
                changes = [replace(change, memory=self._held.with_new_id(change.memory))]
            for change in changes:
                self._apply(change)

    def load(self, memories: Sequence[Memory]) -> None:
        self._held = Held(memories)
        self._temporary: dict[str, date] = {}
        self._indexed = None

    def restore(self, memories: Sequence[Memory], turns: Sequence[Turn]) -> None:
        self.load(memories)
        self._note(turns)
        if supports(self._extractor, ResumingExtractor):
            self._extractor.resume(turns)
        for memory in self._held.added:
            self._watch(memory)

    def set_time(self, time: datetime | None) -> None:
        before = self._over_by(self._asked_on)
        self._asked_on = time.date() if time else None
        if self._over_by(self._asked_on) != before:
            self._indexed = None

    def memories(self) -> list[Memory]:
        over = self._over_by(self._asked_on)
        return [memory for key, memory in self._held.current.items() if key not in over]

    def history(self) -> list[Memory]:
        """The memories that were replaced or retracted, or whose time is over."""
        return [memory for memory in self._held.all.values() if memory.superseded_by is not None]

    def recall(self, query: str, budget: int) -> list[Memory]:
        if self._indexed is None:
            self._indexed = self.memories()
            labels = reads_labels(self._retriever)
            self._retriever.index([indexed_text(memory, labels) for memory in self._indexed])
        return [self._indexed[hit.position] for hit in self._retriever.search(query, budget)]

    def _apply(self, change: Change) -> None:
        done = self._held.apply(change)
        if kept := self._held.current.get((done.target or "") if done.action == "retain" else done.memory.id):
            self._watch(kept)
        self._indexed = None

    def _note(self, turns: Sequence[Turn]) -> None:
        self._held.note_turns(turns)
        dated = [(turn.time.date(), turn.id) for turn in turns if turn.time]
        self._latest = max([*dated, *filter(None, [self._latest])], key=lambda pair: pair[0], default=None)

    def _watch(self, memory: Memory) -> None:
        if self._expires and (day := last_day(memory)):
            self._temporary[memory.id] = day

    def _over_by(self, today: date | None) -> set[str]:
        self._temporary = {key: day for key, day in self._temporary.items() if key in self._held.current}
        return {key for key, day in self._temporary.items() if today and day < today}
