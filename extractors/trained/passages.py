from collections.abc import Iterable
from typing import NamedTuple

from memsys import Turn, split_text, usage, utf8_size

ENDS = 2

_BYTES = 320
_SHORT_TAIL = 100  # Bytes that say too little to be read alone.


class Passage(NamedTuple):
    turn: Turn
    text: str


def passages(turns: Iterable[Turn], ends: int) -> list[Passage]:
    """What the user wrote, in short pieces. Of a long turn, only `ends` pieces at each end are read:
    its middle is nearly always pasted text or code. Words that are repeated count once."""
    found: dict[tuple[str | None, str], Passage] = {}
    for turn in turns:
        if turn.role != "user" or not (text := " ".join(turn.text.split())):
            continue
        pieces = split_text(text, _BYTES, utf8_size)
        if len(pieces) > 1 and utf8_size(pieces[-1]) < _SHORT_TAIL:
            pieces[-2:] = ["".join(pieces[-2:])]
        if len(pieces) > 2 * ends:
            usage.count("middle_of_long_turn_unread")
            del pieces[ends:-ends]
        for piece in map(str.strip, pieces):
            found.setdefault((turn.speaker, piece), Passage(turn, piece))
    return list(found.values())
