"""Whole files of chats, checked and put in order of time on disk, since exports list the newest first."""

import heapq
import math
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from os import PathLike
from typing import Any

from pydantic import TypeAdapter

from memsys.errors import InputError
from memsys.io.chats.conversation import Conversation, Skipped
from memsys.io.chats.reading import read_chats
from memsys.io.chats.settings import AS_WRITTEN, ReadSettings
from memsys.io.dates import moment
from memsys.records import Turn, stable_id

_TURNS = TypeAdapter(tuple[Turn, ...])
_MOST_JOINED = 1000  # Turns. Pieces are not joined beyond it, so that a conversation fits in memory.
_SCHEMA = """
CREATE TABLE conversations (id TEXT UNIQUE, user TEXT, moment REAL);
CREATE INDEX conversations_by_user ON conversations (user, moment);
CREATE TABLE pieces (conversation TEXT, file INTEGER, user TEXT, place TEXT, moment REAL, turns BLOB);
CREATE INDEX pieces_by_conversation ON pieces (conversation, moment);
CREATE INDEX pieces_by_file ON pieces (file, user);
CREATE TABLE guesses (piece INTEGER PRIMARY KEY, count INTEGER, place TEXT, other_turns BLOB);
"""
_GUESSED = "Messages without a user that count as those of the file's only user"
_UNNAMED = "Conversations without a user that are kept, in a file that names one"


class SortedChats:
    def __init__(self, database: sqlite3.Connection, skipped: Skipped) -> None:
        self._database, self._skipped = database, skipped
        self._latest = -math.inf
        self._latest_by_user: dict[str | None, float] = {}
        with _needing_room():
            database.executescript(_SCHEMA)

    def __len__(self) -> int:
        return int(self._run("SELECT count(*) FROM conversations")[0][0])

    def add(self, conversations: Iterable[Conversation], file: int, guess_users: bool) -> None:
        before_file = self._latest
        for found in conversations:
            above = self._latest_by_user.get(found.user, before_file) if found.user else self._latest
            self._latest = next((moment(turn.time) for turn in found.turns if turn.time), above)
            self._latest_by_user[found.user] = self._latest
            self._insert(found, file)
        [(count, place, _)] = self._run("SELECT total(count), place, min(piece) FROM guesses")
        if guess_users and len(self.users(file)) == 1:
            self._skipped.note(_GUESSED, int(count), place)
        elif count:
            self._skipped.add(
                "message that names neither its user nor a conversation of one user", int(count), place
            )
            self._drop_guesses()
        self._run("DELETE FROM guesses")

    def _insert(self, found: Conversation, file: int) -> None:
        key = stable_id(found.id, found.user)  # Two users' conversations may have the same id.
        place = found.place.encode(errors="replace").decode()
        self._run("INSERT OR IGNORE INTO conversations VALUES (?, ?, ?)", key, found.user, self._latest)
        # An undated piece stays behind the earlier ones of its conversation.
        last = "SELECT max(moment) FROM pieces WHERE conversation = ?"
        start = self._latest if found.turns[0].time else self._run(last, key)[0][0]
        row = (key, file, found.user, place, start, _TURNS.dump_json(found.turns))
        self._run("INSERT INTO pieces VALUES (?, ?, ?, ?, ?, ?)", *row)
        if found.guessed:
            others = _TURNS.dump_json(tuple(turn for turn in found.turns if turn.id not in found.guessed))
            place = next(iter(found.guessed.values())).encode(errors="replace").decode()
            self._run(
                "INSERT INTO guesses VALUES (last_insert_rowid(), ?, ?, ?)", len(found.guessed), place, others
            )

    def _drop_guesses(self) -> None:
        others = "SELECT other_turns FROM guesses WHERE piece = pieces.rowid"
        self._run(f"UPDATE pieces SET turns = ({others}) WHERE rowid IN (SELECT piece FROM guesses)")
        self._delete("turns = ?", _TURNS.dump_json(()))

    def _delete(self, condition: str, *values: object) -> None:
        self._run(f"DELETE FROM pieces WHERE {condition}", *values)
        self._run("DELETE FROM conversations WHERE id NOT IN (SELECT conversation FROM pieces)")

    def users(self, file: int) -> set[str]:
        """The users that a file names. Files are counted from 0."""
        query = "SELECT DISTINCT user FROM pieces WHERE file = ? AND user IS NOT NULL"
        return {user for (user,) in self._run(query, file)}

    def keep_only(self, user: str, file: int) -> None:
        self._drop("conversation of another user", "file = ? AND user != ?", file, user)
        self._drop("conversation of no named user", "file = ? AND user IS NULL", file)

    def keep_named(self) -> None:
        self._drop("conversation of no named user", "user IS NULL")

    def note_unnamed(self) -> None:
        naming = "SELECT file FROM pieces WHERE user IS NOT NULL"
        self._skipped.note(_UNNAMED, *self._found(f"user IS NULL AND file IN ({naming})"))

    def _drop(self, reason: str, condition: str, *values: object) -> None:
        self._skipped.add(reason, *self._found(condition, *values))
        self._delete(condition, *values)

    def _found(self, condition: str, *values: object) -> tuple[int, str]:
        """How many, and the place of the first."""
        query = f"SELECT count(DISTINCT conversation), place, min(rowid) FROM pieces WHERE {condition}"
        [(count, place, _)] = self._run(query, *values)
        return count, place

    def _run(self, query: str, *values: object) -> list[Any]:
        with _needing_room():
            return self._database.execute(query, values).fetchall()

    def __iter__(self) -> Iterator[Conversation]:
        """Oldest first. One without a date stays behind its user's previous one in the file."""
        return self._read("SELECT id, user FROM conversations ORDER BY moment, rowid")

    def of(self, user: str) -> Iterator[Conversation]:
        return self._read("SELECT id, user FROM conversations WHERE user = ? ORDER BY moment, rowid", user)

    def _read(self, query: str, *values: object) -> Iterator[Conversation]:
        pieces = "SELECT turns FROM pieces WHERE conversation = ? ORDER BY moment, rowid"
        with _needing_room():
            for key, user in self._database.execute(query, values):
                read = (_TURNS.validate_json(turns) for (turns,) in self._database.execute(pieces, (key,)))
                yield from (Conversation(turns[0].session, turns, user) for turns in self._joined(read))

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
    """A message is left out if only the row above it says whose it is, unless `guess_users` is on and its
    file names no other user."""
    # SQLite unlinks a database without a name at once, so not even a kill leaves the chats behind.
    with closing(sqlite3.connect("")) as database:
        chats = SortedChats(database, skipped)
        for number, path in enumerate(paths):
            chats.add(read_chats(path, skipped, settings), number, guess_users)
        yield chats
        chats.note_unnamed()


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise InputError(
            f"Cannot sort the chats in the temporary folder: {error}. "
            "Make room there, or set TMPDIR to a folder that has room for about twice their text."
        ) from None


def sampled(
    paths: Iterable[str | PathLike[str]],
    limit: int | None,
    seed: int,
    skipped: Skipped,
    settings: ReadSettings = AS_WRITTEN,
) -> list[Conversation]:
    """At most `limit` conversations, oldest first. A smaller limit gives a subset of a larger one."""
    with sorted_chats(paths, skipped, settings=settings) as chats:
        if limit is None:
            return list(chats)
        lots = ((stable_id(seed, found.turns[-1].id), place, found) for place, found in enumerate(chats))
        chosen = heapq.nsmallest(limit, lots)
        skipped.add("conversation beyond --limit", max(0, len(chats) - len(chosen)))
    return [found for _, _, found in sorted(chosen, key=lambda lot: lot[1])]
