"""Recognises conversations that the user already has, in a file that was saved again in another way.

A turn's id depends on its exact time and text, and on the name of its conversation. A spreadsheet changes all
three. So a conversation is also a known one if most of the shorter of the two agrees in words and times.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, time
from itertools import chain, islice
from typing import NamedTuple
from unicodedata import normalize

from memsys.io.chats.conversation import Skipped
from memsys.io.dates import moment
from memsys.records import Turn, stable_id
from memsys.store.tables import ErasedTurn

_RAREST, _MOST_SESSIONS = 3, 20  # How many of a conversation's turns each suggest how many sessions.
_TELLING_BYTES = 12  # A shorter text, such as "Yes, please", is not taken for an erased one on its own.
_DAY = 86_400
_ANY_DAY = "any"


def fingerprints(turn: Turn) -> list[str]:
    """Hashes by which its words and day are known again. They are all that is kept of an erased turn."""
    return _hashes(turn, [_day(turn.time), _ANY_DAY] if turn.time else [None])


class _Known(NamedTuple):
    id: str
    time: datetime | None
    is_erased: bool = False
    is_new: bool = False
    """Whether this same `ingest` has brought it."""


class KnownChats:
    def __init__(
        self, turns: Iterable[Turn], erased: Sequence[ErasedTurn], skipped: Skipped, learns: bool
    ) -> None:
        """If it `learns`, it also knows what it has been asked about: one file may be a copy of another."""
        self._skipped, self._learns = skipped, learns
        self._by_fingerprint: dict[str, dict[str, list[_Known]]] = {}
        self._sessions: dict[str, str] = {}  # By the id of a turn.
        self._sizes: dict[str, int] = defaultdict(int)
        self._erased = {mark: turn.id for turn in erased for mark in turn.fingerprints}
        self._unmarked: dict[tuple[str, str], list[str]] = defaultdict(list)
        for gone in erased:
            if gone.fingerprints:
                self._note(_Known(gone.id, None, is_erased=True), gone.session, gone.fingerprints)
            else:
                self._sessions[gone.id] = gone.session
                self._unmarked[gone.session, gone.role].append(gone.id)
        for turn in turns:
            self._note(_Known(turn.id, turn.time), turn.session, fingerprints(turn))

    def renamed(self, turns: Sequence[Turn]) -> Sequence[Turn]:
        """A conversation, in which the turns that the user has, or has erased, bear their stored ids."""
        if not (self._sessions or self._learns) or all(turn.id in self._sessions for turn in turns):
            return turns
        sought = [_sought(turn) for turn in turns]
        session, same = self._likest(turns, sought)
        taken = {turn.id for turn in turns} | {known.id for known in same.values()}
        ids = {n: known.id for n, known in same.items()}
        for n, turn in enumerate(turns):
            if n in same and turn.time and not (same[n].time or same[n].is_erased):
                self._skipped.add("date of a turn that is already stored without one")
            elif n not in same and turn.id not in self._sessions:
                unmarked = self._unmarked.get((session, turn.role), []) if same else []
                if erased := self._erased_as(turn, sought[n], [key for key in unmarked if key not in taken]):
                    ids[n] = erased
                    taken.add(erased)
                elif self._learns:
                    self._note(_Known(turn.id, turn.time, is_new=True), session, fingerprints(turn))
        return [replace(turn, id=ids.get(n, turn.id), session=session) for n, turn in enumerate(turns)]

    def _note(self, known: _Known, session: str, marks: Sequence[str]) -> None:
        self._sizes[session] += known.id not in self._sessions
        self._sessions[known.id] = session
        for mark in marks:
            self._by_fingerprint.setdefault(mark, {}).setdefault(session, []).append(known)

    def _likest(
        self, turns: Sequence[Turn], sought: Sequence[Sequence[str]]
    ) -> tuple[str, dict[int, _Known]]:
        """The session that the conversation is, and which of its turns stand where in it."""
        if session := next((self._sessions[turn.id] for turn in turns if turn.id in self._sessions), None):
            return session, self._aligned(turns, sought, session)
        suggested = (
            [self._by_fingerprint[m] for m in marks if m in self._by_fingerprint] for marks in sought
        )
        rarest = sorted(filter(None, suggested), key=lambda found: sum(map(len, found)))[:_RAREST]
        sessions = dict.fromkeys(one for found in rarest for one in islice(chain(*found), _MOST_SESSIONS))
        aligned = ((session, self._aligned(turns, sought, session)) for session in sessions)
        alike = (pair for pair in aligned if 2 * len(pair[1]) > min(len(turns), self._sizes[pair[0]]))
        return max(alike, key=lambda pair: len(pair[1]), default=(turns[0].session, {}))

    def _aligned(
        self, turns: Sequence[Turn], sought: Sequence[Sequence[str]], session: str
    ) -> dict[int, _Known]:
        """Each stored turn stands for one at most, so what was said twice is kept twice."""
        same: dict[int, _Known] = {}
        taken = {turn.id for turn in turns}
        for n, turn in enumerate(turns):
            if turn.id not in self._sessions:
                found = (k for k in self._within(session, sought[n]) if k.id not in taken and _fits(turn, k))
                if known := next(found, None):
                    same[n] = known
                    taken.add(known.id)
        return same

    def _within(self, session: str, marks: Sequence[str]) -> Iterator[_Known]:
        return chain.from_iterable(self._by_fingerprint.get(mark, {}).get(session, ()) for mark in marks)

    def _erased_as(self, turn: Turn, marks: Sequence[str], gaps: Sequence[str]) -> str | None:
        """Erased words stay out of any conversation. What format 1 erased is known only by its `gaps`."""
        is_telling = len(turn.text.encode()) > _TELLING_BYTES
        by_words = (self._erased[mark] for mark in marks if is_telling and mark in self._erased)
        return next(chain(by_words, gaps), None)


def _fits(turn: Turn, known: _Known) -> bool:
    if known.is_erased:
        return True
    if known.is_new and not (turn.time and known.time and _clock(turn.time) != _clock(known.time)):
        return False  # Files that were read together have the same precision, unless one is a copy.
    if not (turn.time and known.time):
        return bool(turn.time or known.time)  # With no date on either, the same words may be said anew.
    return _is_coarser(turn.time, known.time) or _is_coarser(known.time, turn.time)


def _is_coarser(coarse: datetime, fine: datetime) -> bool:
    """Whether cutting or rounding `fine` may give it, at the same moment or by the same clock."""
    if coarse.time() == time() and coarse.date() == fine.date():
        return True
    gaps = (moment(fine) - moment(coarse), (_clock(fine) - _clock(coarse)).total_seconds())
    unit = 0.001 if coarse.microsecond else 1 if coarse.second else 60
    return any(-unit / 2 <= gap < unit for gap in gaps)


def _clock(given: datetime) -> datetime:
    return given.replace(tzinfo=None)


def _sought(turn: Turn) -> list[str]:
    """The fingerprints that it may be stored under. Another time zone can move it by a day."""
    if not turn.time:
        return _hashes(turn, [_ANY_DAY, None])
    return _hashes(turn, [(day := _day(turn.time)), day - 1, day + 1, None])


def _day(given: datetime) -> int:
    return int(moment(given) // _DAY)


def _hashes(turn: Turn, days: Sequence[object]) -> list[str]:
    words = stable_id(turn.role, "".join(normalize("NFKC", turn.text).casefold().split()))
    return [stable_id(words, day) for day in days]
