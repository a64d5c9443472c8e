"""The prompt and the output format, which training and inference share. A trained folder depends on them."""

import re
from collections.abc import Sequence

from memsys import Message, Turn
from memsys.io.text import numbered

from .. import labels
from ..prompt import Row

NOTHING = "None"

_SHORT_NAMES = {label: short for short, label in labels.BY_SHORT_NAME.items()}
_LINE = re.compile(
    r"\[(?P<turn>\d{1,9})\] *(?P<value>\S.*?) *\|(?P<label>[^|]*)\| *(?P<type>direct|indirect)"
)


def prompt(part: Sequence[Turn]) -> list[Message]:
    """The adapter learns the task, so the instruction is short: on a CPU each token costs time."""
    return [Message("system", "Note the user."), Message("user", numbered(part))]


def answer(rows: Sequence[Row]) -> str:
    """A line for each memory. Its turn's number comes first, which tells a small model where to look."""
    lines = (
        f"[{row.turn}] {row.value} | {_SHORT_NAMES.get(row.label, row.label).replace('|', '/')} | {row.type}"
        for row in rows
    )
    return "\n".join(" ".join(line.split()) for line in lines) or NOTHING


def parse(text: str) -> tuple[list[Row], int]:
    """The distinct memories of an answer, and how many of its lines are not in the format."""
    found: dict[tuple[int, str], Row] = {}
    malformed = 0
    for line in filter(None, map(str.strip, text.split("\n"))):
        if match := _LINE.fullmatch(line):
            label = match["label"].strip()
            row = Row(
                int(match["turn"]), match["value"], labels.BY_SHORT_NAME.get(label, label or labels.UNMAPPED)
            )
            row = row if match["type"] == "direct" else row._replace(type="indirect")
            found.setdefault((row.turn, row.value), row)
        elif line != NOTHING:
            malformed += 1
    return list(found.values()), malformed
