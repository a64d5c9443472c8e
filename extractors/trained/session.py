"""One session, as both training and inference read it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from memsys import Embedder, Turn
from memsys.io.text import user_parts
from memsys.statements.listener import Heard, Listener, as_shown

from ..small_talk import without_small_talk
from .passages import passages

PART_TOKENS = 2048

_SHORT_ANSWER = 40  # Characters.


@dataclass(frozen=True)
class Session:
    turns: list[Turn]
    """The user's."""
    heard: list[Heard]

    @classmethod
    def of(cls, turns: Sequence[Turn], listener: Listener) -> "Session":
        heard = listener.hear(turns)
        said = [turn for turn in turns if turn.role == "user"]
        # A short answer means nothing without the assistant's question, so it is shown as what it states.
        short = {turn.id for turn in said if len(turn.text) < _SHORT_ANSWER}
        answers = {turn.id: turn for turn in as_shown(said, heard, assistant=False) if turn.id in short}
        return cls([answers.get(turn.id, turn) for turn in said], heard)

    def statements(self, embedder: Embedder) -> list[Heard]:
        """What the rules would store."""
        return [one for one in without_small_talk(embedder, self.heard) if one.kind == "statement"]

    def passages(self, ends: int) -> list[Turn]:
        return [replace(passage.turn, text=passage.text) for passage in passages(self.turns, ends)]


def parts(turns: Sequence[Turn], window: int, count_tokens: Callable[[str], int]) -> list[list[Turn]]:
    """Each is one prompt. Half of a small window is left for the memories."""
    return list(user_parts(turns, min(PART_TOKENS, window // 2), count_tokens))
