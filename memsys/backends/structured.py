from collections.abc import Sequence
from dataclasses import replace

from memsys.context import Context
from memsys.io.dates import moment
from memsys.io.text import indexed_text
from memsys.protocols import Extractor, Retriever, Updater, UpdatingExtractor, reads_labels, supports
from memsys.records import Change, Memory, Turn, stable_id
from memsys.runtime import usage


class Structured:
    """Typed facts: an extractor finds them, an updater merges them, a retriever ranks them."""

    def __init__(
        self, context: Context, extractor: str = "llm", updater: str = "auto", retriever: str = "hybrid"
    ) -> None:
        self._extractor: Extractor = context.build("extractor", extractor)
        self._joint = None
        if updater.lower() == "auto" and supports(self._extractor, UpdatingExtractor):
            self._joint = self._extractor.changes
        self._updater: Updater = context.build("updater", updater)
        self._retriever: Retriever = context.build("retriever", retriever)
        self._all: dict[str, Memory] = {}
        self._indexed: list[Memory] | None = None
        self.changes: list[Change] = []
        """Every decision of the updater, in order."""

    def observe(self, turns: Sequence[Turn]) -> None:
        if self._joint and (changes := self._joint(turns, self.memories())) is not None:
            for change in changes:
                self._apply(change)
        else:
            self.update(self._extractor.extract(turns))

    def update(self, memories: Sequence[Memory]) -> None:
        # One at a time, because a session may state a fact and then change it.
        for memory in memories:
            self._apply(self._updater.decide(memory, self.memories()))

    def load(self, memories: Sequence[Memory]) -> None:
        self._all = {memory.id: memory for memory in memories}
        self._indexed = None
        self.changes = []

    def restore(self, memories: Sequence[Memory], turns: Sequence[Turn]) -> None:
        self.load(memories)

    def memories(self) -> list[Memory]:
        return [memory for memory in self._all.values() if memory.superseded_by is None]

    def history(self) -> list[Memory]:
        """The memories that were replaced or retracted."""
        return [memory for memory in self._all.values() if memory.superseded_by is not None]

    def recall(self, query: str, budget: int) -> list[Memory]:
        if self._indexed is None:
            self._indexed = self.memories()
            labels = reads_labels(self._retriever)
            self._retriever.index([indexed_text(memory, labels) for memory in self._indexed])
        return [self._indexed[hit.position] for hit in self._retriever.search(query, budget)]

    def _apply(self, change: Change) -> None:
        new = change.memory
        while new.id in self._all:  # The same words again must not overwrite their own history.
            new = replace(new, id=stable_id(new.id, len(self._all)))
        target = self._all.get(change.target or "")
        if change.action != "add" and (target is None or target.superseded_by):
            usage.count("bad_operation")
            change = Change("add", new)
        if change.action in ("add", "modify"):
            self._all[new.id] = new
        if target and change.action in ("modify", "delete") and _is_older(new, target):
            usage.count("older_than_held")  # An old export may be ingested after a newer one.
            if change.action == "modify":
                self._all[new.id] = replace(new, superseded_by=target.id)
        elif target and change.action == "retain":
            evidence = tuple(dict.fromkeys(target.evidence + new.evidence))
            self._all[target.id] = replace(target, evidence=evidence)
        elif target and change.action != "add":
            self._all[target.id] = replace(target, superseded_by=new.id)
        self.changes.append(replace(change, memory=new))
        self._indexed = None


def _is_older(memory: Memory, other: Memory) -> bool:
    return bool(memory.time and other.time and moment(memory.time) < moment(other.time))
