"""A conversation with a store's memory, which goes into that memory."""

from collections.abc import Callable
from datetime import datetime
from secrets import token_hex
from typing import NamedTuple

from memsys.errors import InputError
from memsys.io.chats.conversation import Speaker
from memsys.models.engine import Engine
from memsys.readers.budget import BUDGET, fit
from memsys.readers.llm import reader_prompt
from memsys.records import Memory, ReaderInput, Turn
from memsys.runtime.trust import record_named
from memsys.store.store import Store

_IN_VIEW = 6  # Turns. The earlier ones reach the model through memory only.


class Reply(NamedTuple):
    """What `Chat.say` returns."""

    text: str
    """The model's reply."""
    memories: list[Memory]
    """The memories that the model was given."""


class Chat:
    """A conversation that recalls from a user's memory in a store, and is saved to it.

    `model` writes the replies, and is by default the store's own. It gets up to `budget` tokens of memories.
    """

    def __init__(
        self,
        store: Store,
        user: str,
        model: str | Engine | None = None,
        *,
        budget: int = BUDGET,
        max_tokens: int = 256,
    ) -> None:
        self._store, self._user, self._budget, self._max_tokens = store, user, budget, max_tokens
        record_named(model)
        self._model = store.context.language_model(model)
        self._session = token_hex(8)
        self._turns: list[Turn] = []
        self._era: str | None = None

    def say(self, text: str, write: Callable[[str], object] = str) -> Reply:
        """Send a message and return the reply. The exchange is on disk when this returns.

        `write` is called with each piece of the reply as it is generated.
        """
        if not text.strip():
            raise InputError("There is nothing to say.")
        if (era := self._store.era(self._user)) != self._era:
            self._turns.clear()  # They may hold what has been erased.
        said, in_view = self._turn("user", text), self._turns[-_IN_VIEW:]
        shown = {turn.id for turn in in_view}
        recalled = self._store.recall(self._user, text, self._budget)
        # What the model sees anyway would only use up the budget.
        unseen = [
            memory for memory in recalled if not (memory.evidence and shown.issuperset(memory.evidence))
        ]
        memories = fit(self._model, unseen, self._budget)
        reply = self._model.stream(
            reader_prompt(ReaderInput(text, memories, in_view=in_view), self._model), self._max_tokens, write
        )
        self._turns += [said, self._turn("assistant", reply)]
        given = [*memories, *(Memory.from_turn(turn, turn.text) for turn in in_view)]
        self._store.observe(self._user, self._turns[-2:], given=given, era=era)
        self._era = era or self._store.era(self._user)
        return Reply(reply, memories)

    def _turn(self, role: Speaker, text: str) -> Turn:
        return Turn(token_hex(8), role, text, self._session, datetime.now().astimezone())
