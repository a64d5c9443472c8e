"""One user's memories, past and present, and what a change does to them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Protocol, TypeGuard

from memsys.io.dates import moment
from memsys.protocols import Updater
from memsys.records import FORGET, Change, Memory, Turn, stable_id
from memsys.runtime import usage


class Held:
    def __init__(self, memories: Iterable[Memory] = ()) -> None:
        self.all = {memory.id: memory for memory in memories}
        self.current = {key: memory for key, memory in self.all.items() if memory.superseded_by is None}
        self.added = list(self.current.values())
        """It only grows, so that an index can tell what is new."""
        self.turn_before: dict[str, str | None] = {}
        """For each of the latest turns of the user's, the id of the one before."""
        self.said: dict[str, str] = {}
        """The texts of the latest turns, by their ids."""

    def note_turns(self, turns: Sequence[Turn]) -> None:
        self.said = {turn.id: turn.text for turn in turns}
        if ids := [turn.id for turn in turns if turn.role == "user"]:
            self.turn_before = dict(zip(ids, [next(reversed(self.turn_before), None), *ids], strict=False))

    def with_new_id(self, memory: Memory) -> Memory:
        """The same words again must not overwrite their own history."""
        while memory.id in self.all:
            memory = replace(memory, id=stable_id(memory.id, len(self.all)))
        return memory

    def apply(self, change: Change) -> Change:
        """Gives what was done. A memory that replaces several comes in a change for each."""
        new, target = change.memory, self.current.get(change.target or "")
        if new.label == FORGET or (change.action == "delete" and change.target is None):
            # A request is never stored.
            change = replace(change, action="delete", target=target.id if target else None)
        elif change.action != "add" and target is None:
            usage.count("bad_operation")
            change = Change("add", new)
        if change.action in ("add", "modify") and new.id not in self.all:
            self.all[new.id] = self.current[new.id] = new
            self.added.append(new)
        if target is None or change.action == "add":
            return change
        if change.action == "retain":
            evidence = tuple(dict.fromkeys(target.evidence + new.evidence))
            time = target.time if is_older(new, target) else new.time or target.time
            self.all[target.id] = self.current[target.id] = replace(target, evidence=evidence, time=time)
        elif not is_older(new, target):
            self.retire(target, new.id)
        else:
            usage.count("older_than_held")  # An old export may be ingested after a newer one.
            if new.id in self.current:
                self.retire(new, target.id)
        return change

    def retire(self, memory: Memory, successor: str) -> None:
        self.all[memory.id] = replace(self.current.pop(memory.id), superseded_by=successor)


class MergingUpdater(Updater, Protocol):
    def merge(self, new: Memory, held: Held) -> list[Change]:
        """In place of `decide`: it may end several memories, and need not look at all of them each time."""


def merges(updater: Updater) -> TypeGuard[MergingUpdater]:
    """Not if a subclass or a wrapper has a `decide` of its own, which would never be called."""
    nearest = next(
        (vars(kind) for kind in type(updater).__mro__ if {"merge", "decide"} & vars(kind).keys()), ()
    )
    return "merge" in nearest


def is_older(memory: Memory, other: Memory) -> bool:
    return bool(memory.time and other.time and moment(memory.time) < moment(other.time))
