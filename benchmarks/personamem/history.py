"""A context's messages as turns, and the one among them that a question refers to."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, groupby

import regex

from memsys import Observe, Turn, stable_id

from .release import Question, Said

_ROLE_PREFIX = re.compile(r"\A(User|Assistant): ")
# Roughly one token of GPT-4o each, which is what the release counts in.
_PIECE = regex.compile(r"[^\n\p{L}\p{N}]?\p{L}+(?:'[a-z]{1,2})?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+\n*|\s+")


def without_role(text: str) -> str:
    return _ROLE_PREFIX.sub("", text)


class History:
    def __init__(self, key: str, messages: Sequence[Said], biography: bool) -> None:
        self._messages = messages
        self._turns: list[Turn | None] = []
        session, told = stable_id(key), set()
        for position, said in enumerate(messages):
            if said.role == "system":  # It opens each session, always with the same biography.
                session = stable_id(key, position, "session")
            skipped = said.role == "system" and (not biography or said.content in told)
            role = said.role if said.role == "assistant" else "user"
            turn = Turn(stable_id(key, position), role, without_role(said.content), session)
            self._turns.append(None if skipped else turn)
            if said.role == "system":
                told.add(said.content)

    def between(self, start: int, end: int) -> list[Observe]:
        turns = filter(None, self._turns[start:end])
        return [Observe(tuple(session)) for _, session in groupby(turns, lambda turn: turn.session)]

    def letters(self, end: int) -> int:
        return sum(len(said.content) for said in self._messages[:end])

    def reference(self, question: Question, end: int) -> Turn | None:
        """The user's message that starts nearest to where the question's token counts point."""
        whole = self._starts[end] + len(_PIECE.findall(question.text))
        target = whole * (1 - question.tokens_back / max(1, question.tokens))
        users = [position for position in range(end) if self._messages[position].role == "user"]
        return self._turns[min(users, key=lambda i: abs(self._starts[i] - target))] if users else None

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(_PIECE.findall(said.content)) for said in self._messages)]
