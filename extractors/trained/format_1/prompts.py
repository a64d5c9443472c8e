"""The prompts and the output format that these extractors were trained on."""

from typing import NamedTuple

from memsys import Memory, MemoryType, Message

from ... import labels

NOTHING = "None"
FORGET = "Forget"
_BULLET = "- "

_TYPES: dict[str, MemoryType] = {"direct": "direct", "indirect": "indirect"}


class Line(NamedTuple):
    value: str
    label: str
    type: MemoryType


def prompt(passage: str, old: Memory | None = None) -> list[Message]:
    if old is None:
        return [Message("system", "Note the user."), Message("user", passage)]
    return [
        Message("system", "Revise the note."),
        Message("user", f"Note: {_one_line(old.value)}\n{passage}"),
    ]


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
