"""Puts each user's unlabelled chats in order of time, where that changes the meaning of no other row."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import TypeVar

from memsys.io.chats.conversation import Conversation
from memsys.io.chats.labelled import LabelledChat, LabelledProbe
from memsys.io.dates import moment

Row = LabelledChat | LabelledProbe
Owned = TypeVar("Owned", bound=Row | Conversation)


def by_user(rows: Sequence[Owned], start: int = 0) -> list[dict[int, Owned]]:
    """Each user's rows, by their positions among all rows."""
    histories: dict[str | None, dict[int, Owned]] = defaultdict(dict)
    for position, row in enumerate(rows, start):
        histories[row.user][position] = row
    return list(histories.values())


def oldest_first(rows: Sequence[Row]) -> tuple[list[Row], int]:
    """Also gives how many chats have moved. None passes a probe, a labelled chat or a `held` of its user."""
    ordered, moved = list(rows), 0
    for history in by_user(rows):
        chats = {position: row for position, row in history.items() if isinstance(row, LabelledChat)}
        numbers = {position: number for number, position in enumerate(chats, 1)}
        starts = _starts(history)
        free = {n for n, chat in chats.items() if chat.memories is None and not (chat.held or chat.queries)}
        for positions in (list(run) for is_free, run in groupby(history, free.__contains__) if is_free):
            for place, origin in zip(positions, sorted(positions, key=starts.__getitem__), strict=True):
                if place != origin:  # Evidence may cite it by the number that it had.
                    name = chats[origin].id or str(numbers[origin])
                    ordered[place] = chats[origin].model_copy(update={"id": name})
                    moved += 1
    return ordered, moved


def out_of_order(rows: Sequence[Row]) -> list[int]:
    """The positions of the chats that are older than one of the same user's above them."""
    found = []
    for history in by_user(rows):
        newest = -math.inf
        for position, start in _starts(history).items():
            if isinstance(chat := history[position], LabelledChat) and chat.held:
                newest = start
            if start < (newest := max(newest, start)):
                found.append(position)
    return found


def _starts(history: dict[int, Row]) -> dict[int, float]:
    """A chat without a date stays behind the one above it."""
    starts, latest = {}, -math.inf
    for position, row in history.items():
        if isinstance(row, LabelledChat):
            times = (said.time or row.time for said in row.messages)
            starts[position] = latest = next((moment(time) for time in times if time), latest)
    return starts
