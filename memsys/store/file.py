"""The store's SQLite file. docs/store.md describes the format."""

import logging
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from memsys.errors import InputError
from memsys.store.tables import Transaction

STORE_FORMAT = 2

_APPLICATION = int.from_bytes(b"msys")
_PATIENCE_SECONDS = 600
_SILENT_SECONDS = 5
_BRIEF_SECONDS = 0.1
_FORMAT_1 = (
    f"PRAGMA application_id = {_APPLICATION}",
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
_TABLES_OF_FORMAT_2 = (
    """blocks (number INTEGER PRIMARY KEY, user TEXT NOT NULL, key BLOB NOT NULL, kind TEXT NOT NULL,
       size INTEGER NOT NULL, value BLOB NOT NULL, UNIQUE (user, key))""",
    """packed (user TEXT, key BLOB, block INTEGER NOT NULL, start INTEGER NOT NULL, size INTEGER NOT NULL,
       PRIMARY KEY (user, key)) WITHOUT ROWID""",
    """pages (user TEXT NOT NULL, after INTEGER NOT NULL, last INTEGER NOT NULL, value BLOB NOT NULL,
       UNIQUE (user, after))""",
    "erased (user TEXT NOT NULL, id TEXT NOT NULL, fingerprints TEXT NOT NULL, UNIQUE (user, id))",
    "unscrubbed (erasure TEXT PRIMARY KEY)",
)


class StoreFile:
    """It is made by the first write, so that a command which fails before that leaves nothing behind."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._writing: dict[int, Transaction] = {}  # By thread. What is nested in a write is part of it.

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        if outer := self._writing.get(threading.get_ident()):
            yield outer
            return
        with self._connected(self.path if self.path.exists() else ":memory:") as database:
            database.execute("PRAGMA temp_store = MEMORY")
            database.execute(f"PRAGMA mmap_size = {2**31}")  # Three times as fast as a read for each page.
            database.execute("BEGIN")
            if found := self._format(database):
                # An older file is read as it is, with empty stand-ins for the tables that it lacks.
                for table in _TABLES_OF_FORMAT_2 if found == 1 else ():
                    database.execute(f"CREATE TEMP TABLE {table}")
                yield Transaction(database)
                return
        with self._connected(":memory:") as database:
            yield _upgraded(database, 0)

    @contextmanager
    def writing(self, waits: bool = True) -> Iterator[Transaction]:
        """On the disk, whole or not at all, when it ends. Meanwhile others can read, but not write."""
        if outer := self._writing.get(thread := threading.get_ident()):
            yield outer
            return
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(0o600)
        except OSError as error:
            raise InputError(f"Cannot write the store {self.path}: {error.strerror}") from None
        with self._connected(self.path, _PATIENCE_SECONDS if waits else _BRIEF_SECONDS) as database:
            # A rollback journal rather than a write-ahead log: one file, and no old pages left beside it.
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("PRAGMA secure_delete = ON")
            with self._telling_of_a_wait():
                database.execute("BEGIN IMMEDIATE")
            self._writing[thread] = _upgraded(database, self._format(database))
            try:
                yield self._writing[thread]
            finally:
                del self._writing[thread]
            database.execute("COMMIT")

    def scrub(self) -> None:
        """Rewrites the file: a page that was once split may hold a stale copy of what has been deleted."""
        with self.reading() as stored:
            erasures = stored.unscrubbed()
        try:
            with self._connected(self.path) as database:
                database.execute("VACUUM")
            with self.writing() as stored:
                stored.note_scrubbed(erasures)
        except InputError as error:
            raise InputError(
                "It is erased from the store's tables, but the file could not be rewritten, so old copies "
                f"may remain in it. {error} The rewrite needs up to {self.path.stat().st_size / 1e6:,.1f} MB "
                "free beside the store, and as much in the temporary folder. The same command finishes it."
            ) from None

    def _format(self, database: sqlite3.Connection) -> int:
        """0 for an empty file."""
        query = "SELECT * FROM pragma_application_id, pragma_user_version"
        application, version = database.execute(query).fetchone()
        kinds = {kind for (kind,) in database.execute("SELECT type FROM sqlite_master")}
        if application != _APPLICATION and (application or version or kinds):
            raise InputError(f"{self.path} is the database of another program, and no memsys store.")
        if version > STORE_FORMAT:
            raise InputError(
                f"{self.path} has format {version}, and needs a newer memsys. It was not changed."
            )
        if "trigger" in kinds:  # It could keep a copy of what is erased.
            raise InputError(f"{self.path} has a trigger, which memsys never makes. It was not changed.")
        return int(version) if kinds else 0

    @contextmanager
    def _telling_of_a_wait(self) -> Iterator[None]:
        message = ("Waiting for another process that is writing to %s.", self.path)
        timer = threading.Timer(_SILENT_SECONDS, logging.getLogger("memsys").warning, message)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    @contextmanager
    def _connected(
        self, path: Path | str, seconds: float = _PATIENCE_SECONDS
    ) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(path, seconds, isolation_level=None)) as database:
                yield database
        except sqlite3.DatabaseError as error:
            if type(error) not in (sqlite3.DatabaseError, sqlite3.OperationalError):
                raise
            raise InputError(f"Cannot use the store {self.path}: {error}.") from None


def _upgraded(database: sqlite3.Connection, found: int) -> Transaction:
    """Format 2 only adds tables. Its number keeps out a release whose erasing would not clear them."""
    if found < 1:
        for statement in _FORMAT_1:
            database.execute(statement)
    if found < 2:
        for table in _TABLES_OF_FORMAT_2:
            database.execute(f"CREATE TABLE {table}")
        database.execute(f"PRAGMA user_version = {STORE_FORMAT}")
    return Transaction(database)
