"""Recognises conversations that the user already has, in a file that was saved again in another way.

A turn's id depends on its exact time and text, and on the name of its conversation. A spreadsheet changes all
three. So a conversation is also a known one if most of the shorter of the two agrees in words and times.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain, islice
from typing import NamedTuple

from memsys.io.chats.conversation import Skipped
from memsys.records import Turn
from memsys.store.likeness import are_near, clock, fingerprints, is_same_time, sought_fingerprints
from memsys.store.tables import KnownTurn

_RAREST, _MOST_SESSIONS = 3, 20  # How many of a conversation's turns each suggest how many sessions.
_TELLING_BYTES = 12  # A shorter text, such as "Yes, please", is not taken for an erased one on its own.


class _Known(NamedTuple):
    id: str
    role: str
    time: datetime | None
    speaker: str | None
    is_erased: bool = False
    is_new: bool = False
    """Whether this same `ingest` has brought it."""


Alignment = dict[int, _Known]
"""The known turn that each of a conversation's turns is, by its place."""


class KnownChats:
    def __init__(self, stored: Iterable[KnownTurn], skipped: Skipped, learns: bool) -> None:
        """If it `learns`, it also knows what it has been asked about: one file may be a copy of another."""
        self._skipped, self._learns = skipped, learns
        self._by_fingerprint: dict[str, dict[str, list[_Known]]] = {}
        self._by_session: dict[str, list[_Known]] = defaultdict(list)
        self._places: dict[str, tuple[str, int]] = {}  # A turn's session and its place there, by its id.
        self._erased: dict[str, str] = {}  # Ids by fingerprint.
        for turn, is_erased, marks in stored:
            self._erased |= dict.fromkeys(marks, turn.id)
            known = _Known(turn.id, turn.role, turn.time, turn.speaker, is_erased)
            self._note(known, turn.session, marks if is_erased else fingerprints(turn))

    def renamed(self, turns: Sequence[Turn]) -> Sequence[Turn]:
        """A conversation, in which the turns that the user has, or has erased, bear their stored ids."""
        if not (self._places or self._learns) or all(turn.id in self._places for turn in turns):
            return turns
        sought = [sought_fingerprints(turn) for turn in turns]
        session, same = self._likest(turns, sought)
        ids = {n: known.id for n, known in same.items()}
        undated = [n for n, known in same.items() if turns[n].time and not (known.time or known.is_erased)]
        self._skipped.add("date of a turn that is already stored without one", len(undated))
        ids |= self._by_place(turns, session, same)
        taken = {turn.id for turn in turns} | set(ids.values())
        for n, turn in enumerate(turns):
            if n in ids or turn.id in self._places:
                continue
            erased = (self._erased[mark] for mark in sought[n] if mark in self._erased)
            if len(turn.text.encode()) > _TELLING_BYTES and (key := next(erased, None)) and key not in taken:
                self._skipped.add("turn with the words of an erased one, from within a day of it")
                ids[n] = key
            elif self._learns:
                known = _Known(turn.id, turn.role, turn.time, turn.speaker, is_new=True)
                self._note(known, session, fingerprints(turn))
        return [replace(turn, id=ids.get(n, turn.id), session=session) for n, turn in enumerate(turns)]

    def _note(self, known: _Known, session: str, marks: Sequence[str]) -> None:
        self._places[known.id] = session, len(self._by_session[session])
        self._by_session[session].append(known)
        for mark in marks:
            self._by_fingerprint.setdefault(mark, {}).setdefault(session, []).append(known)

    def _likest(self, turns: Sequence[Turn], sought: Sequence[Sequence[str]]) -> tuple[str, Alignment]:
        """The session that the conversation is, and those of its turns that are there under other ids."""
        if session := next((self._places[turn.id][0] for turn in turns if turn.id in self._places), None):
            return session, self._aligned(turns, sought, session, any_time=False)
        suggested = (
            [self._by_fingerprint[m] for m in marks if m in self._by_fingerprint] for marks in sought
        )
        rarest = sorted(filter(None, suggested), key=lambda found: sum(map(len, found)))[:_RAREST]
        alike = []
        for session in dict.fromkeys(s for found in rarest for s in islice(chain(*found), _MOST_SESSIONS)):
            same = self._aligned(turns, sought, session, any_time=False)
            if any(known.is_erased for known in same.values()):  # Where privacy is at stake, words suffice.
                same = self._aligned(turns, sought, session, any_time=True)
            if _is_convincing(same, turns, len(self._by_session[session])):
                alike.append((session, same))
        return max(alike, key=lambda pair: len(pair[1]), default=(turns[0].session, {}))

    def _aligned(
        self, turns: Sequence[Turn], sought: Sequence[Sequence[str]], session: str, any_time: bool
    ) -> Alignment:
        """Each stored turn stands for one at most, so what was said twice is kept twice."""
        same: Alignment = {}
        taken = {turn.id for turn in turns}
        for n, turn in enumerate(turns):
            if turn.id not in self._places:
                free = (known for known in self._within(session, sought[n]) if known.id not in taken)
                if known := next((one for one in free if _fits(turn, one, any_time)), None):
                    same[n] = known
                    taken.add(known.id)
        return same

    def _within(self, session: str, marks: Sequence[str]) -> Iterator[_Known]:
        return chain.from_iterable(self._by_fingerprint.get(mark, {}).get(session, ()) for mark in marks)

    def _by_place(self, turns: Sequence[Turn], session: str, same: Alignment) -> dict[int, str]:
        """Ids for the turns that stand where a known one is missing, as when saving has mangled them."""
        stored = self._by_session[session]
        keys = (same[n].id if n in same else turn.id for n, turn in enumerate(turns))
        found = ((n, *self._places[key]) for n, key in enumerate(keys) if key in self._places)
        anchors = {n: place for n, its_session, place in found if its_session == session}
        taken, ids, start = set(anchors.values()), {}, 0
        for n, turn in enumerate(turns if anchors else ()):
            if n in anchors:
                start = anchors[n] + 1
            elif turn.id not in self._places and start < len(stored) and start not in taken:
                known, neighbour = stored[start], turns[min(anchors, key=lambda other: abs(other - n))]
                if known.is_erased:
                    fits = n + 1 in anchors or are_near(turn.time, neighbour.time)
                else:  # With the other ids unchanged, a new text is the user's own correction.
                    fits = bool(same and turn.time and known.time and is_same_time(turn.time, known.time))
                if fits and known.role == turn.role and not known.is_new:
                    kind = "an erased" if known.is_erased else "a stored"
                    self._skipped.add(f"turn that stands in the place of {kind} one, in other words")
                    ids[n], start = known.id, start + 1
        return ids


def _is_convincing(same: Alignment, turns: Sequence[Turn], stored_size: int) -> bool:
    """One turn such as "Hi" does not tie two conversations together, unless its time does."""
    if len(same) == 1 and max(len(turns), stored_size) > 1:
        [(n, known)] = same.items()
        if not (known.is_erased or (known.time and turns[n].time)):
            return False
    return 2 * len(same) > min(len(turns), stored_size)


def _fits(turn: Turn, known: _Known, any_time: bool) -> bool:
    if turn.speaker and known.speaker and turn.speaker.casefold() != known.speaker.casefold():
        return False
    if known.is_erased or any_time:
        return True
    if not (turn.time and known.time):
        # With no date on either, the same words may be said anew.
        return bool(turn.time or known.time) and not known.is_new
    # Files that were read together have the same precision, unless one is a copy.
    return is_same_time(turn.time, known.time) and not (
        known.is_new and clock(turn.time) == clock(known.time)
    )
