"""From the rows of the user's own file to episodes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memsys import (
    FORGET,
    Change,
    InputError,
    LabelledChat,
    LabelledProbe,
    Load,
    Memory,
    Observe,
    Probe,
    Stage,
    Step,
    Turn,
    read_labelled,
    stable_id,
)

_UNLABELLED = "no `memories`. Write [] for nothing to remember, or have `memsys label` fill it"
MOST_NAMED = 20
_DISTRACTORS = 100
_ANSWER_TOKENS = 32
_INSTRUCTION = "Answer in as few words as you can."


@dataclass(frozen=True)
class Changes:
    before: Sequence[Memory]
    changes: Sequence[Change]
    sources: Mapping[str, tuple[str, ...]]
    """For each memory of `before`, the message that stated it or, if none is named, all of that chat's."""

    @property
    def kept(self) -> list[str]:
        ended = {change.target for change in self.changes}
        return [memory.value for memory in self.before if memory.id not in ended]

    @property
    def writes(self) -> list[Change]:
        return [change for change in self.changes if change.action != "delete"]

    @property
    def after(self) -> list[str]:
        return [*self.kept, *(change.memory.value for change in self.writes)]


@dataclass(frozen=True)
class Question:
    asked: LabelledProbe
    wanted: tuple[str, ...]
    """The texts that answer it: the gold memory or, without one, the evidence."""
    evidence: tuple[str, ...]
    rivals: tuple[str, ...]
    """The user's other gold memories, past ones too."""


@dataclass
class Stretch:
    """What one backend instance goes through."""

    user: str | None
    conversation: str
    """Stands for the user where there are too few."""
    steps: list[Step]


class Timeline:
    """One user's rows. With `apart`, each chat and each probe is a stretch, so that they can be split."""

    def __init__(self, user: str | None, apart: bool) -> None:
        self._user, self._apart = user, apart
        self.stretches: list[Stretch] = []
        self.unscored = 0
        """Labelled chats that come after an unlabelled one, so that the whole gold state is not known."""
        self._count = 0
        self._chats: dict[str, dict[int, Turn]] = {}
        self._state: dict[str, Memory] = {}
        self._ever: dict[str, tuple[Turn, ...]] = {}
        """Each gold memory, with the chat that it came with."""
        self._sources: dict[str, tuple[str, ...]] = {}
        self._is_complete = True

    def add_chat(self, key: str, chat: LabelledChat) -> None:
        self._count += 1
        if (name := chat.id or str(self._count)) in self._chats:
            raise ValueError(f"two of this user's chats have the id '{name}'")
        turns = chat.turns(self._count)
        said = tuple(turns.values())
        if chat.held:
            self._chats, self._sources, self._is_complete = {}, {}, True
            self._state = {value: Memory(stable_id(value), value) for value in chat.held}
            self._ever = dict.fromkeys(chat.held, said)
        self._chats[name] = turns
        revises = chat.forget or any(item.replaces for item in chat.memories or ())
        before = tuple(self._state.values()) if chat.held or revises or not self._apart else ()
        if self._apart or chat.held or not self.stretches:
            self._start(said, [Load(before)] if before else [])
        if chat.memories is None:
            self._is_complete = False
            self._steps.append(Observe(said))
        else:
            self._add_labelled(key, chat, turns, before)
        for number, asked in enumerate(chat.queries, 1):
            self.add_probe(f"{key}/{number}", asked)

    def _start(self, chat: Sequence[Turn], steps: list[Step]) -> None:
        self.stretches.append(Stretch(self._user, stable_id([turn.text for turn in chat]), steps))

    @property
    def _steps(self) -> list[Step]:
        return self.stretches[-1].steps

    def _add_labelled(
        self, key: str, chat: LabelledChat, turns: dict[int, Turn], before: tuple[Memory, ...]
    ) -> None:
        changes = tuple(self._changes(key, chat, turns, {memory.value for memory in before}))
        new = {one.memory.value: one.memory for one in changes if one.action != "delete"}
        sources = {memory.value: self._sources.get(memory.value, ()) for memory in before}
        for value, memory in new.items():
            stating = [turn for turn in turns.values() if turn.id in memory.evidence]
            stating = stating or [turn for turn in turns.values() if turn.role == "user"]
            self._sources[value] = tuple(turn.text for turn in stating)
        self._state |= new
        self._ever |= dict.fromkeys(new, tuple(turns.values()))
        found = (replace(c.memory, label=FORGET) if c.action == "delete" else c.memory for c in changes)
        self._steps.append(Observe(tuple(turns.values()), tuple(found), changes))
        if self._is_complete or self._apart:
            after = tuple((self._state if before else new).values())
            stage: Stage = "update" if before else "extraction"
            gold = Changes(before, changes, sources)
            self._steps.append(Probe(key, stage, ideal=after, gold=gold, tags=tuple(chat.valid_tags or ())))
        else:
            self.unscored += 1

    def _changes(
        self, key: str, chat: LabelledChat, turns: dict[int, Turn], held: set[str]
    ) -> Iterator[Change]:
        def cited(value: str, message: int | None) -> Memory:
            turn = turns.get(message or 0)
            return Memory(stable_id(key, value), value, evidence=(turn.id,) if turn else (), time=chat.time)

        for item in chat.memories or ():
            memory = replace(cited(item.value, item.message), type=item.type, label=item.label)
            if item.replaces:
                yield Change("modify", memory, self._ended(item.replaces))
            elif item.value not in held:
                yield Change("add", memory)
        for gone in chat.forget:
            yield Change("delete", cited(gone.value, gone.message), self._ended(gone.value))

    def _ended(self, value: str) -> str:
        if value not in self._state:
            raise ValueError(f"'{value}' is replaced or forgotten twice, or is not held")
        return self._state.pop(value).id

    def add_probe(self, key: str, asked: LabelledProbe) -> None:
        if not self._chats:
            raise ValueError(
                f"no chat {f'of {self._user!r}' if self._user else 'without a user'} comes before this probe"
            )
        if asked.memory and self._is_complete and asked.memory not in self._state:
            raise ValueError(f"the probe wants '{asked.memory}', which is not held at that point")
        turns = list(map(self._turn, asked.evidence))
        if asked.memory:
            stated = Memory(stable_id(asked.memory), asked.memory, evidence=tuple(turn.id for turn in turns))
            ideal: tuple[Memory, ...] = (self._state.get(asked.memory, stated),)
        else:
            ideal = tuple(Memory.from_turn(turn, turn.text) for turn in turns)
        evidence = tuple(turn.id for turn in turns) or tuple(key for one in ideal for key in one.evidence)
        rivals = tuple(value for value in self._ever if asked.memory not in (None, value))
        question = Question(asked, tuple(memory.value for memory in ideal), evidence, rivals)
        state = tuple(self._state.values()) if self._is_complete else None
        chats = (tuple(chat.values()) for chat in self._chats.values())
        cited = next((chat for chat in chats if any(turn.id in evidence for turn in chat)), ())
        unit = cited[0].session if cited else key
        probe = Probe(
            f"{key}/retrieval",
            "retrieval",
            asked.query,
            ideal=ideal or None,
            gold=question,
            unit=unit,
            time=asked.time,
            tags=tuple(asked.tags),
        )
        if self._apart:
            if ideal:
                origin = cited or self._ever.get(asked.memory or "", ())
                self._start(origin, [Load(self._pool(ideal, bool(asked.memory)), origin), probe])
            return
        probe = replace(probe, state=state)
        self._steps.extend([probe] if ideal else [])
        if asked.answer:
            answer = replace(
                probe, id=key, stage="generation", expected=asked.answer, max_tokens=_ANSWER_TOKENS
            )
            choice = replace(answer, options=tuple(asked.options), per_token=True)
            self._steps.append(
                choice
                if asked.options
                else replace(answer, instruction=_INSTRUCTION, gold_answer=asked.answer)
            )

    def _pool(self, wanted: Sequence[Memory], of_memories: bool) -> tuple[Memory, ...]:
        """The wanted ones among the user's latest other memories, or else turns."""
        turns = (turn for chat in self._chats.values() for turn in chat.values() if turn.role == "user")
        every = self._state.values() if of_memories else (Memory.from_turn(turn, turn.text) for turn in turns)
        values = {memory.value for memory in wanted}
        others = [memory for memory in every if memory.value not in values][-_DISTRACTORS:]
        return tuple(sorted([*wanted, *others], key=lambda memory: memory.id))

    def _turn(self, reference: str) -> Turn:
        name, _, number = reference.rpartition(":")
        if not (turn := self._chats.get(name.strip(), {}).get(int(number))):
            raise ValueError(
                f"the evidence '{reference}' names no message of this user's earlier chats "
                "(a chat with `held` hides those before it)"
            )
        return turn


def read_timelines(path: Path, apart: bool) -> tuple[list[LabelledChat | LabelledProbe], list[Timeline]]:
    """The rows, and each user's timeline. Problems of every kind are named at once."""
    rows: list[LabelledChat | LabelledProbe] = []
    by_user: dict[str | None, Timeline] = {}
    problems, unlabelled = [], []
    try:
        for line, row in read_labelled(path):
            rows.append(row)
            timeline = by_user.setdefault(row.user, Timeline(row.user, apart))
            try:
                if isinstance(row, LabelledChat):
                    timeline.add_chat(f"row-{len(rows)}", row)
                else:
                    timeline.add_probe(f"row-{len(rows)}", row)
            except ValueError as error:
                problems.append(f"{path}, line {line}: {error}")
            if isinstance(row, LabelledChat) and row.memories is None and not row.queries:
                unlabelled.append(f"{path}, line {line}: {_UNLABELLED}")
    except InputError as error:
        problems = [*str(error).splitlines(), *problems]  # First, since the others may follow from these.
    if apart and all(isinstance(row, LabelledChat) for row in rows):
        problems += unlabelled
    if problems:
        raise InputError("\n".join(problems[:MOST_NAMED]))
    return rows, list(by_user.values())
