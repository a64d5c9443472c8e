"""The memories that a user's own labels and probes name. The teacher's labels must hold them until then."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from memsys.context import Context
from memsys.io.chats.labelled import LabelledChat, LabelledProbe
from memsys.labelling.order import Row
from memsys.models import defaults

_MIN_COSINE = 0.4


class Citations:
    """Of one user's rows. Everything is by the position of a row."""

    def __init__(self, context: Context, history: Mapping[int, Row]) -> None:
        self._context = context
        self.kept: dict[int, set[str]] = defaultdict(set)
        """What an unlabelled chat must not end."""
        self.owed: dict[int, dict[str, int]] = defaultdict(dict)
        """What no label gives, and so an unlabelled chat must: each value with the message that states it."""
        self.unfounded: set[int] = set()
        """The rows that name what no label or message above them gives."""
        self._unlabelled: dict[int, LabelledChat] = {}
        self._since: dict[str, int] = {}
        self._ended: dict[str, int] = {}
        for position, row in history.items():
            if isinstance(row, LabelledChat):
                self._read(position, row)
            probes = [row] if isinstance(row, LabelledProbe) else row.queries
            self._cite(position, (probe.memory for probe in probes))

    def _read(self, position: int, chat: LabelledChat) -> None:
        if chat.held:
            self._unlabelled, self._since = {}, dict.fromkeys(chat.held, position)
        if chat.memories is None:
            self._unlabelled[position] = chat
            return
        self._cite(position, chat.ended)
        for value in chat.ended:
            self._since.pop(value, None)
            self._ended[value] = position
        self._since |= {item.value: position for item in chat.memories}

    def _cite(self, position: int, values: Iterable[str | None]) -> None:
        for value in filter(None, values):
            if value not in self._since and not self._find_source(value):
                self.unfounded.add(position)
                continue
            for place in self._unlabelled:
                if place >= self._since[value]:
                    self.kept[place].add(value)

    def _find_source(self, value: str) -> bool:
        said = {
            (place, number): turn.text
            for place, chat in self._unlabelled.items()
            if place > self._ended.get(value, -1)
            for number, turn in chat.turns().items()
            if turn.role == "user" and turn.text.strip()
        }
        if (best := nearest(self._context, value, list(said.values()))) is None:
            return False
        place, number = list(said)[best]
        self.owed[place][value], self._since[value] = number, place
        return True


def nearest(context: Context, value: str, texts: list[str]) -> int | None:
    """The position of the text that is most like it, unless none is like it."""
    if not texts:
        return None
    cosines = context.embedder(defaults.MULTILINGUAL_EMBEDDER).similarity([value], texts)[0]
    return int(cosines.argmax()) if cosines.max() >= _MIN_COSINE else None
