"""The prompts and the output format, which training and inference share. A trained folder depends on them."""

from collections.abc import Sequence
from typing import NamedTuple

from memsys import Memory, MemoryType, Message

from .. import labels

NOTHING = "None"
FORGET = "Forget"
# Each memory opens alike. Otherwise `None` would be the likeliest first word even where it is unlikely.
_BULLET = "- "

_SHORT_NAMES = {label: short for short, label in labels.BY_SHORT_NAME.items()}
_TYPES: dict[str, MemoryType] = {"direct": "direct", "indirect": "indirect"}


class Line(NamedTuple):
    value: str
    label: str
    type: MemoryType


def prompt(passage: str, old: Memory | None = None) -> list[Message]:
    """The adapter learns the task, so the instruction is short: on a CPU each token costs time."""
    if old is None:
        return [Message("system", "Note the user."), Message("user", passage)]
    return [
        Message("system", "Revise the note."),
        Message("user", f"Note: {_one_line(old.value)}\n{passage}"),
    ]


def answer(memories: Sequence[Memory]) -> str:
    rows = ((m.value, _SHORT_NAMES.get(m.label, m.label).replace("|", "/"), m.type) for m in memories)
    return "\n".join(_BULLET + " | ".join(map(_one_line, row)) for row in rows) or NOTHING


def parse(text: str) -> tuple[list[Line], int]:
    """The distinct memories of an answer, and how many of its lines are not in the format."""
    found: dict[str, Line] = {}
    malformed = 0
    for line in filter(None, map(str.strip, text.split("\n"))):
        cells = [cell.strip() for cell in line.removeprefix(_BULLET).rsplit("|", 2)]
        if len(cells) == len(Line._fields) and cells[0] and cells[2] in _TYPES:
            label = labels.BY_SHORT_NAME.get(cells[1], cells[1] or labels.UNMAPPED)
            found.setdefault(cells[0], Line(cells[0], label, _TYPES[cells[2]]))
        elif line != NOTHING:
            malformed += 1
    return list(found.values()), malformed


def _one_line(text: str) -> str:
    return " ".join(text.split())
