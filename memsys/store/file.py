"""The store's SQLite file. docs/store.md describes the format."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from typing import NamedTuple

from pydantic import TypeAdapter

from memsys.errors import InputError
from memsys.records import Memory, Turn

STORE_FORMAT = 1

_APPLICATION = int.from_bytes(b"msys")
_PATIENCE_SECONDS = 600
_MEMORY = TypeAdapter(Memory)
_IDS = TypeAdapter(tuple[str, ...])
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {STORE_FORMAT}",
    "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE users (user TEXT PRIMARY KEY, version TEXT NOT NULL, era TEXT NOT NULL)",
    """CREATE TABLE turns (position INTEGER PRIMARY KEY, user TEXT NOT NULL, id TEXT NOT NULL,
       role TEXT NOT NULL, text TEXT, session TEXT NOT NULL, time TEXT, speaker TEXT, batch TEXT NOT NULL,
       recalled TEXT, UNIQUE (user, id))""",
    "CREATE INDEX turns_in_order ON turns (user)",
    """CREATE TABLE memories (position INTEGER PRIMARY KEY, user TEXT NOT NULL, id TEXT NOT NULL,
       memory TEXT NOT NULL, UNIQUE (user, id))""",
    "CREATE TABLE calls (user TEXT NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL, UNIQUE (user, key))",
)


class Entry(NamedTuple):
    """A turn in the journal."""

    turn: Turn
    batch: str
    """Shared by the turns that the backend observed at once."""
    recalled: tuple[str, ...] = ()
    """For a reply of `chat`, the turns behind the memories that it was given."""


class Transaction:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def settings(self) -> dict[str, str]:
        return dict(self._database.execute("SELECT key, value FROM settings"))

    def add_settings(self, settings: Mapping[str, str]) -> None:
        self._database.executemany("INSERT OR IGNORE INTO settings VALUES (?, ?)", settings.items())

    def users(self) -> list[str]:
        return [user for (user,) in self._database.execute("SELECT user FROM users ORDER BY user")]

    def version(self, user: str) -> str | None:
        """It changes with every change to the user's turns or memories. None for an unknown user."""
        row = self._database.execute("SELECT version FROM users WHERE user = ?", (user,)).fetchone()
        return str(row[0]) if row else None

    def era(self, user: str) -> str | None:
        row = self._database.execute("SELECT era FROM users WHERE user = ?", (user,)).fetchone()
        return str(row[0]) if row else None

    def new_version(self, user: str, erased: bool = False) -> str:
        version = token_hex(8)
        row = (user, version, version if erased else self.era(user) or version)
        self._database.execute("INSERT OR REPLACE INTO users VALUES (?, ?, ?)", row)
        return version

    def is_erased(self, user: str, key: str) -> bool:
        query = "SELECT 1 FROM turns WHERE user = ? AND id = ? AND text IS NULL"
        return bool(self._database.execute(query, (user, key)).fetchone())

    def has_turn(self, user: str, key: str) -> bool:
        """Also if it was erased, so that the same file does not bring it back."""
        query = "SELECT 1 FROM turns WHERE user = ? AND id = ?"
        return bool(self._database.execute(query, (user, key)).fetchone())

    def journal(self, user: str) -> list[Entry]:
        query = """SELECT id, role, text, session, time, speaker, batch, recalled FROM turns
                   WHERE user = ? AND text IS NOT NULL ORDER BY position"""
        return [
            Entry(
                Turn(key, role, text, session, time and datetime.fromisoformat(time), speaker),
                batch,
                _IDS.validate_json(recalled) if recalled else (),
            )
            for key, role, text, session, time, speaker, batch, recalled in self._database.execute(
                query, (user,)
            )
        ]

    def append(self, user: str, entries: Iterable[Entry]) -> None:
        rows = (
            (
                *(user, turn.id, turn.role, turn.text, turn.session, turn.time and turn.time.isoformat()),
                *(turn.speaker, batch, _IDS.dump_json(recalled).decode() if recalled else None),
            )
            for turn, batch, recalled in entries
        )
        self._database.executemany("INSERT INTO turns VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def redact(self, user: str, texts: Mapping[str, str | None]) -> None:
        """What is left of each turn's text, by its id."""
        rows = ((text, user, key) for key, text in texts.items())
        self._database.executemany("UPDATE turns SET text = ? WHERE user = ? AND id = ?", rows)
        self._database.execute(
            "UPDATE turns SET speaker = NULL, time = NULL WHERE user = ? AND text IS NULL", (user,)
        )

    def memories(self, user: str) -> list[Memory]:
        query = "SELECT memory FROM memories WHERE user = ? ORDER BY position"
        return [_MEMORY.validate_json(memory) for (memory,) in self._database.execute(query, (user,))]

    def change_memories(self, user: str, changed: Iterable[Memory], gone: Iterable[str]) -> None:
        self._database.executemany(
            "DELETE FROM memories WHERE user = ? AND id = ?", ((user, key) for key in gone)
        )
        self._database.executemany(
            "INSERT INTO memories VALUES (NULL, ?, ?, ?) ON CONFLICT DO UPDATE SET memory = excluded.memory",
            ((user, memory.id, _MEMORY.dump_json(memory).decode()) for memory in changed),
        )

    def calls(self, user: str, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        query = "SELECT key, value FROM calls WHERE user = ? AND key = ?"
        return dict(row for key in keys for row in self._database.execute(query, (user, key)))

    def add_calls(self, user: str, calls: Mapping[bytes, bytes]) -> None:
        rows = ((user, key, value) for key, value in calls.items())
        self._database.executemany("INSERT OR IGNORE INTO calls VALUES (?, ?, ?)", rows)

    def keep_calls(self, user: str, kept: Collection[bytes]) -> None:
        held = self._database.execute("SELECT rowid, key FROM calls WHERE user = ?", (user,)).fetchall()
        rows = ((row,) for row, key in held if key not in kept)
        self._database.executemany("DELETE FROM calls WHERE rowid = ?", rows)

    def delete_user(self, user: str) -> None:
        for table in ("users", "turns", "memories", "calls"):
            self._database.execute(f"DELETE FROM {table} WHERE user = ?", (user,))


class StoreFile:
    """It is made by the first write, so that a command which fails before that leaves nothing behind."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        with self._connected(self.path if self.path.exists() else ":memory:") as database:
            database.execute("BEGIN")
            if self._is_set_up(database):
                yield Transaction(database)
                return
        with self._connected(":memory:") as database:
            yield _set_up(database)

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """On the disk, whole or not at all, when it ends."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(0o600)
        except OSError as error:
            raise InputError(f"Cannot write the store {self.path}: {error.strerror}") from None
        with self._connected(self.path) as database:
            # A rollback journal rather than a write-ahead log: one file, and no old pages left beside it.
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("PRAGMA secure_delete = ON")
            database.execute("BEGIN IMMEDIATE")
            yield Transaction(database) if self._is_set_up(database) else _set_up(database)
            database.execute("COMMIT")

    def scrub(self) -> None:
        """Rewrites the file: a page that was once split may hold a stale copy of what has been deleted."""
        with self._connected(self.path) as database:
            database.execute("VACUUM")

    def _is_set_up(self, database: sqlite3.Connection) -> bool:
        query = (
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        )
        application, version, tables = database.execute(query).fetchone()
        if application != _APPLICATION and (application or version or tables):
            raise InputError(f"{self.path} is the database of another program, and no memsys store.")
        if version > STORE_FORMAT:
            raise InputError(
                f"{self.path} has format {version}, and needs a newer memsys. It was not changed."
            )
        return bool(tables)

    @contextmanager
    def _connected(self, path: Path | str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(path, _PATIENCE_SECONDS, isolation_level=None)) as database:
                yield database
        except sqlite3.DatabaseError as error:
            if type(error) not in (sqlite3.DatabaseError, sqlite3.OperationalError):
                raise
            raise InputError(f"Cannot use the store {self.path}: {error}.") from None


def _set_up(database: sqlite3.Connection) -> Transaction:
    for statement in _SCHEMA:
        database.execute(statement)
    return Transaction(database)
