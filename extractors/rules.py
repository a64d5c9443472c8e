from collections.abc import Sequence
from pathlib import Path

from memsys import FORGET, Context, Memory, SetupError, Turn, stable_id
from memsys.models import defaults
from memsys.statements.listener import Heard, Listener

from .labels import EXAMPLES, nearest_labels, read_labels
from .prompt import Row
from .small_talk import without_small_talk


class RuleExtractor:
    """The baseline with no language model: first-person sentences, labelled by a small embedder."""

    def __init__(
        self,
        context: Context,
        embedder: str = defaults.MULTILINGUAL_EMBEDDER,
        labels: Path | None = None,
        assistant: bool = False,
        skip_role_play: bool = True,
        skip_pasted: bool = True,
    ) -> None:
        meanings = context.shared(read_labels, labels) if labels else EXAMPLES
        # Only the user's words make a request to forget, and never a likeness to one.
        self._meanings = {label: meaning for label, meaning in meanings.items() if label != FORGET}
        if not self._meanings:
            raise SetupError(f"{labels} needs a label other than {FORGET}.")
        self._embedder = context.embedder(embedder)
        self._listener = Listener(skip_role_play, skip_pasted, assistant)

    def resume(self, turns: Sequence[Turn]) -> None:
        self._listener.resume(turns)

    def extract(self, turns: Sequence[Turn]) -> list[Memory]:
        heard = without_small_talk(self._embedder, self._listener.hear(turns))
        found = [one for one in heard if one.kind in ("statement", "request to forget")]
        labels = nearest_labels(self._embedder, [one.text for one in found], self._meanings)
        return [in_own_words(one, label) for one, label in zip(found, labels, strict=True)]


def in_own_words(heard: Heard, label: str) -> Memory:
    label = FORGET if heard.kind == "request to forget" else label
    return said_in(heard.turn, Row(0, heard.text, label, confidence=0.5))


def said_in(turn: Turn, row: Row) -> Memory:
    key = stable_id(turn.id, row.value)
    return Memory(key, row.value, row.type, row.label, row.confidence, (turn.id,), turn.time, turn.speaker)
