"""Whole files of chats, checked and put in order of time on disk, since exports list the newest first."""

import heapq
import math
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from os import PathLike

from pydantic import TypeAdapter

from memsys.io.chats.conversation import Conversation, Skipped
from memsys.io.chats.reading import read_chats
from memsys.io.chats.settings import AS_WRITTEN, ReadSettings
from memsys.io.dates import moment
from memsys.records import Turn, stable_id

_TURNS = TypeAdapter(tuple[Turn, ...])
_MOST_JOINED = 1000  # Turns. Pieces are not joined beyond it, so that a conversation fits in memory.
_SCHEMA = """
CREATE TABLE conversations (id TEXT UNIQUE, file INTEGER, user TEXT, moment REAL);
CREATE INDEX conversations_by_user ON conversations (user, moment);
CREATE TABLE pieces (conversation TEXT, moment REAL, turns BLOB);
CREATE INDEX pieces_by_conversation ON pieces (conversation, moment);
"""


class SortedChats:
    def __init__(self, database: sqlite3.Connection, skipped: Skipped) -> None:
        self._database, self._skipped = database, skipped

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM conversations").fetchone()[0])

    def users(self, file: int) -> set[str]:
        """The users that a file names. Files are counted from 0."""
        query = "SELECT DISTINCT user FROM conversations WHERE file = ? AND user IS NOT NULL"
        return {user for (user,) in self._database.execute(query, (file,))}

    def keep_only(self, user: str, file: int) -> None:
        for whose, test in (("another user", "!="), ("no named user", "IS NOT")):
            query = f"DELETE FROM conversations WHERE file = ? AND user {test} ?"
            self._skipped.add(
                f"conversation of {whose}", self._database.execute(query, (file, user)).rowcount
            )

    def keep_named(self) -> None:
        query = "DELETE FROM conversations WHERE user IS NULL"
        self._skipped.add("conversation of no named user", self._database.execute(query).rowcount)

    def __iter__(self) -> Iterator[Conversation]:
        """Oldest first. One without a date stays behind its user's previous one in the file."""
        yield from self._read(
            self._database.execute("SELECT id, user FROM conversations ORDER BY moment, rowid")
        )

    def of(self, user: str) -> Iterator[Conversation]:
        query = "SELECT id, user FROM conversations WHERE user = ? ORDER BY moment, rowid"
        yield from self._read(self._database.execute(query, (user,)))

    def _read(self, conversations: Iterable[tuple[str, str | None]]) -> Iterator[Conversation]:
        pieces = "SELECT turns FROM pieces WHERE conversation = ? ORDER BY moment, rowid"
        for key, user in conversations:
            read = (_TURNS.validate_json(turns) for (turns,) in self._database.execute(pieces, (key,)))
            yield from (Conversation(key, turns, user) for turns in self._joined(read))

    def _joined(self, pieces: Iterable[tuple[Turn, ...]]) -> Iterator[tuple[Turn, ...]]:
        """A piece goes on with a conversation, repeats it (as in a request log), or only opens alike."""
        thread: tuple[Turn, ...] = ()
        for piece in pieces:
            shared = min(len(thread), len(piece))
            if not thread:
                thread = piece
            elif piece[0].id != piece[0].session and len(thread) + len(piece) <= _MOST_JOINED:
                thread += piece
            elif thread[:shared] == piece[:shared]:
                self._skipped.add("message that is in the input twice", shared)
                thread = max(thread, piece, key=len)
            else:
                yield thread
                thread = piece
        yield thread


@contextmanager
def sorted_chats(
    paths: Iterable[str | PathLike[str]],
    skipped: Skipped,
    guess_users: bool = True,
    *,
    settings: ReadSettings = AS_WRITTEN,
) -> Iterator[SortedChats]:
    """Without `guess_users`, a message is left out if only the row above it says whose it is."""
    # SQLite unlinks a database without a name at once, so not even a kill leaves the chats behind.
    with closing(sqlite3.connect("")) as database:
        database.executescript(_SCHEMA)
        latest = -math.inf
        latest_by_user: dict[str | None, float] = {}
        for number, path in enumerate(paths):
            before_file = latest
            read = read_chats(path, skipped)
            for found in read if guess_users else _without_guesses(read, skipped):
                above = latest_by_user.get(found.user, before_file) if found.user else latest
                latest = next((moment(turn.time) for turn in found.turns if turn.time), above)
                latest_by_user[found.user] = latest
                row = (found.id, number, found.user, latest)
                database.execute("INSERT OR IGNORE INTO conversations VALUES (?, ?, ?, ?)", row)
                # An undated piece stays behind the earlier ones of its conversation.
                last = "SELECT max(moment) FROM pieces WHERE conversation = ?"
                start = latest if found.turns[0].time else database.execute(last, (found.id,)).fetchone()[0]
                piece = (found.id, start, _TURNS.dump_json(found.turns))
                database.execute("INSERT INTO pieces VALUES (?, ?, ?)", piece)
        skipped.place = ""
        yield SortedChats(database, skipped)


def _without_guesses(conversations: Iterable[Conversation], skipped: Skipped) -> Iterator[Conversation]:
    for found in conversations:
        skipped.place = ""  # The reader is already past them.
        skipped.add("message that names neither its user nor its conversation", len(found.guessed))
        if turns := tuple(turn for turn in found.turns if turn.id not in found.guessed):
            yield Conversation(found.id, turns, found.user)


def sampled(
    paths: Iterable[str | PathLike[str]], limit: int | None, seed: int, skipped: Skipped
) -> list[Conversation]:
    """At most `limit` conversations, oldest first. A smaller limit gives a subset of a larger one."""
    with sorted_chats(paths, skipped) as chats:
        if limit is None:
            return list(chats)
        lots = ((stable_id(seed, found.turns[-1].id), place, found) for place, found in enumerate(chats))
        chosen = heapq.nsmallest(limit, lots)
        skipped.add("conversation beyond --limit", max(0, len(chats) - len(chosen)))
    return [found for _, _, found in sorted(chosen, key=lambda lot: lot[1])]
