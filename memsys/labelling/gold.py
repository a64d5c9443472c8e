"""One user's gold memories, chat after chat."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from memsys.backends.held import Held, MergingUpdater
from memsys.context import Context
from memsys.io.chats.labelled import LabelledChat
from memsys.labelling.citations import nearest
from memsys.records import FORGET, Change, Memory, Turn, stable_id

BY_ASSISTANT = "The assistant said: "


class Gold:
    """The teacher sees each new memory beside the most similar held ones, so any history fits its window."""

    def __init__(self, context: Context, writer: str | None) -> None:
        """`writer` is the speaker of the user's messages that name none."""
        self._context, self._writer = context, writer
        self._updater = cast(MergingUpdater, context.build("updater", "llm"))
        self._held = Held()
        self.overruled = False
        """Whether the teacher would have ended a memory that had to stay, in the latest chat."""

    def start_from(self, values: Iterable[str], turns: Mapping[int, Turn]) -> None:
        self._held = Held(replace(self._given(value, turns), evidence=(), time=None) for value in values)

    def follow(self, chat: LabelledChat, turns: Mapping[int, Turn]) -> None:
        """Takes in the labels that a chat already has."""
        self._held.note_turns(list(turns.values()))
        ended = set(chat.ended)
        for old in [old for old in self._held.current.values() if _text(old) in ended]:
            self._held.retire(old, "")
        held = self._by_text()
        for item in chat.memories or ():
            new = self._held.with_new_id(self._given(item.value, turns, item.message))
            same = held.get(item.value)
            self._held.apply(Change("retain", new, same.id) if same else Change("add", new))

    def label(
        self,
        turns: Mapping[int, Turn],
        found: Sequence[Memory],
        kept: Collection[str],
        owed: Mapping[str, int],
    ) -> dict[str, Any]:
        """A chat's `memories` and `forget`, from what was `found` in it. `Citations` has the other two."""
        self._held.note_turns(list(turns.values()))
        self.overruled = False
        before, causes = self._by_text(), {}
        for new in self._in_given_words(found, owed, turns):
            for change in self._changes(self._held.with_new_id(new), kept, _text(new) in owed):
                causes[change.target] = self._held.apply(change).memory
        after = self._by_text()
        # Only a message of the user's can be cited. The rest of a held memory has none.
        numbers = {turn.id: number for number, turn in turns.items() if turn.role == "user"}

        def noted(value: str, source: Memory) -> dict[str, Any]:
            cited = ({"message": numbers[key]} for key in source.evidence if key in numbers)
            return {"value": value} | next(cited, {})

        # A repeat is listed in the held words. It adds nothing then, and a chat that is played alone has it.
        said = {turn.id for turn in turns.values()}
        memories = {
            text: noted(text, new) | {"label": new.label, "type": new.type}
            for text, new in after.items()
            if text not in before or not said.isdisjoint(new.evidence)
        }
        forget = []
        for text, old in before.items():
            if text in after:
                continue
            heir = self._heir(self._held.all[old.id])
            if heir and heir not in before and "replaces" not in memories[heir]:
                memories[heir]["replaces"] = text
            else:
                forget.append(noted(text, causes[old.id]))
        return {"memories": list(memories.values()), "forget": forget}

    def _by_text(self) -> dict[str, Memory]:
        return {_text(memory): memory for memory in self._held.current.values()}

    def _heir(self, memory: Memory) -> str | None:
        """A memory may be replaced twice in one chat. Only the last counts. None if it was forgotten."""
        while memory.superseded_by in self._held.all:
            memory = self._held.all[memory.superseded_by]
        return None if memory.superseded_by else _text(memory)

    def _changes(self, new: Memory, kept: Collection[str], is_owed: bool) -> list[Change]:
        changes = self._updater.merge(new, self._held)
        target = self._held.current.get(changes[0].target or "")
        if is_owed and target and changes[0].action == "retain" and _text(target) != _text(new):
            changes = [Change("modify", new, target.id)]
        staying = [
            old
            for change in changes
            if change.action != "retain"
            and (old := self._held.current.get(change.target or ""))
            and _text(old) in kept
        ]
        if not staying:
            return changes
        self.overruled = True
        if changes[0].action == "modify":
            return [Change("add", new)]
        # The rest of a memory that stays whole is not added again. It has that memory's evidence.
        return [
            change
            for change in changes
            if not any(
                change.target == old.id or (change.action == "add" and change.memory.evidence == old.evidence)
                for old in staying
            )
        ]

    def _in_given_words(
        self, found: Sequence[Memory], owed: Mapping[str, int], turns: Mapping[int, Turn]
    ) -> list[Memory]:
        memories = [self._with_speaker(memory, turns) for memory in found]
        for value, number in owed.items():
            given = replace(self._given(value, turns, number), time=None)  # No newer chat may outdate it.
            rivals = [
                position
                for position, memory in enumerate(memories)
                if turns[number].id in memory.evidence
                and memory.label != FORGET
                and _text(memory) not in owed
            ]
            if (best := nearest(self._context, value, [memories[n].value for n in rivals])) is None:
                memories.append(given)
            else:
                memories[rivals[best]] = replace(given, label=memories[rivals[best]].label)
        return memories

    def _with_speaker(self, memory: Memory, turns: Mapping[int, Turn]) -> Memory:
        """The assistant is `assistant`, whatever name its messages have."""
        if any(turn.role == "assistant" and turn.id in memory.evidence for turn in turns.values()):
            return replace(memory, speaker="assistant")
        return replace(memory, speaker=memory.speaker or self._writer)

    def _given(self, value: str, turns: Mapping[int, Turn], message: int | None = None) -> Memory:
        """With a speaker, since the updater compares only memories of the same one."""
        turn = turns.get(message or 0) or next((turn for turn in turns.values() if turn.role == "user"), None)
        memory = Memory(stable_id(value), value.removeprefix(BY_ASSISTANT))
        if turn:
            memory = replace(memory, evidence=(turn.id,), time=turn.time, speaker=turn.speaker)
        speaker = "assistant" if value.startswith(BY_ASSISTANT) else memory.speaker or self._writer
        return replace(memory, speaker=speaker)


def _text(memory: Memory) -> str:
    return BY_ASSISTANT + memory.value if memory.speaker == "assistant" else memory.value
