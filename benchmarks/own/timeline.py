"""From the rows of the user's own file to episodes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memsys import Change, InputError, Memory, Turn
from memsys.chats.labelled import MOST_NAMED, Asked, Chat
from memsys.cues import FORGET
from memsys.evaluation.benchmark import Load, Observe, Probe, Step
from memsys.records import fresh_id

Rows = Sequence[tuple[int, Chat | Asked]]

_ANSWER_TOKENS = 32
_INSTRUCTION = "Answer in as few words as you can."


@dataclass(frozen=True)
class Changes:
    before: Sequence[Memory]
    changes: Sequence[Change]


@dataclass(frozen=True)
class Question:
    asked: Asked
    wanted: tuple[str, ...]
    """The texts that answer it: the gold memory or, without one, the evidence."""
    evidence: tuple[str, ...]
    rivals: tuple[str, ...]
    """The user's other gold memories, past ones too."""


class Timeline:
    """What one backend instance goes through."""

    def __init__(self, user: str | None) -> None:
        self.user = user
        self.steps: list[Step] = []
        self.unscored = 0
        """Labelled chats that come after an unlabelled one, so that the whole gold state is not known."""
        self._chats: dict[str, dict[int, Turn]] = {}
        self._state: dict[str, Memory] = {}
        self._ever: dict[str, None] = {}
        self._is_complete = True

    def add_chat(self, key: str, chat: Chat) -> None:
        name = chat.id or str(len(self._chats) + 1)
        if name in self._chats:
            raise ValueError(f"two of this user's chats have the id '{name}'")
        self._chats[name] = turns = chat.turns(len(self._chats))
        if chat.held:
            self._state = {value: Memory(fresh_id(value), value) for value in chat.held}
            self._ever |= dict.fromkeys(chat.held)
            self.steps.append(Load(tuple(self._state.values())))
        if chat.memories is None:
            self._is_complete = False
            self.steps.append(Observe(tuple(turns.values())))
        else:
            self._add_labelled(key, chat, turns)
        for number, asked in enumerate(chat.queries, 1):
            self.add_probe(f"{key}/{number}", asked)

    def _add_labelled(self, key: str, chat: Chat, turns: dict[int, Turn]) -> None:
        before = tuple(self._state.values())
        changes = tuple(self._changes(key, chat, turns))
        self._state |= {one.memory.value: one.memory for one in changes if one.action != "delete"}
        self._ever |= dict.fromkeys(self._state)
        found = (replace(c.memory, label=FORGET) if c.action == "delete" else c.memory for c in changes)
        self.steps.append(Observe(tuple(turns.values()), tuple(found), changes))
        if self._is_complete:
            after = tuple(self._state.values())
            self.steps.append(
                Probe(key, "update" if before else "extraction", ideal=after, gold=Changes(before, changes))
            )
        else:
            self.unscored += 1

    def _changes(self, key: str, chat: Chat, turns: dict[int, Turn]) -> Iterator[Change]:
        def cited(value: str, message: int | None) -> Memory:
            turn = turns.get(message or 0)
            return Memory(fresh_id(key, value), value, evidence=(turn.id,) if turn else (), time=chat.time)

        for item in chat.memories or ():
            memory = replace(cited(item.value, item.message), type=item.type, label=item.label)
            if item.replaces:
                yield Change("modify", memory, self._ended(item.replaces))
            elif item.value not in self._state:
                yield Change("add", memory)
        for gone in chat.forget:
            yield Change("delete", cited(gone.value, gone.message), self._ended(gone.value))

    def _ended(self, value: str) -> str:
        if value not in self._state:
            raise ValueError(f"'{value}' is replaced or forgotten twice, or is not held")
        return self._state.pop(value).id

    def add_probe(self, key: str, asked: Asked) -> None:
        if asked.memory and self._is_complete and asked.memory not in self._state:
            raise ValueError(f"the probe wants '{asked.memory}', which is not held at that point")
        turns = list(map(self._turn, asked.evidence))
        if asked.memory:
            stated = Memory(fresh_id(asked.memory), asked.memory, evidence=tuple(turn.id for turn in turns))
            ideal: tuple[Memory, ...] = (self._state.get(asked.memory, stated),)
        else:
            ideal = tuple(Memory.from_turn(turn, turn.text) for turn in turns)
        evidence = tuple(turn.id for turn in turns) or tuple(key for one in ideal for key in one.evidence)
        rivals = tuple(value for value in self._ever if asked.memory not in (None, value))
        question = Question(asked, tuple(memory.value for memory in ideal), evidence, rivals)
        state = tuple(self._state.values()) if self._is_complete else None
        sessions = (
            turn.session for chat in self._chats.values() for turn in chat.values() if turn.id in evidence
        )
        unit = next(sessions, key)
        probe = Probe(
            f"{key}/retrieval", "retrieval", asked.query, (), ideal or None, question, state=state, unit=unit
        )
        self.steps += [probe] if ideal else []
        if asked.answer:
            answer = replace(
                probe, id=key, stage="generation", expected=asked.answer, max_tokens=_ANSWER_TOKENS
            )
            choice = replace(answer, options=tuple(asked.options), per_token=True)
            self.steps.append(choice if asked.options else replace(answer, instruction=_INSTRUCTION))

    def _turn(self, reference: str) -> Turn:
        name, _, number = reference.rpartition(":")
        if not (turn := self._chats.get(name.strip(), {}).get(int(number))):
            raise ValueError(f"the evidence '{reference}' names no message of this user's chats above it")
        return turn


def timelines(path: Path, rows: Rows, apart: bool) -> list[Timeline]:
    """With `apart`, each chat starts a timeline, unless some of its user's rows need the earlier ones."""
    by_user: dict[str | None, list[tuple[int, int, Chat | Asked]]] = {}
    for count, (line, row) in enumerate(rows, 1):
        by_user.setdefault(row.user, []).append((count, line, row))
    found, problems = [], []
    for user, own in by_user.items():
        played, bad = _played(user, own, apart)
        if bad and apart and user and not (joined := _played(user, own, False))[1]:
            played, bad = joined
        found += played
        problems += bad
    if problems:
        raise InputError(
            "\n".join(f"{path}, line {line}: {text}" for line, text in sorted(problems)[:MOST_NAMED])
        )
    return found


def _played(
    user: str | None, rows: Iterable[tuple[int, int, Chat | Asked]], apart: bool
) -> tuple[list[Timeline], list[tuple[int, str]]]:
    played: list[Timeline] = []
    problems = []
    for count, line, row in rows:
        try:
            if isinstance(row, Chat):
                played += [Timeline(user)] if apart or row.held or not played else []
                played[-1].add_chat(f"row-{count}", row)
            elif played:
                played[-1].add_probe(f"row-{count}", row)
            else:
                raise ValueError(
                    f"no chat {f'of {user!r}' if user else 'without a user'} stands above this probe"
                )
        except ValueError as error:
            problems.append((line, str(error)))
    return played, problems
