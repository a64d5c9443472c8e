"""Results of model calls on disk, in one SQLite file that concurrent runs share."""

import hashlib
import json
import logging
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from memsys.errors import SetupError
from memsys.io.files import cache_folder
from memsys.models.blocks import Build

_FILE = "calls-1.sqlite"  # The number is the format's version.
_DEFAULT_MEGABYTES = 2000
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS calls (key BLOB PRIMARY KEY, value BLOB NOT NULL, used REAL NOT NULL);
CREATE INDEX IF NOT EXISTS calls_by_use ON calls (used);
"""


def cache_key(*parts: object) -> bytes:
    return hashlib.sha256(json.dumps(parts).encode()).digest()


class Cache:
    """Drops the least recently used entries when it grows past `max_bytes`."""

    def __init__(self, path: Path | None, max_bytes: int) -> None:
        self.path = path
        self.max_bytes = max_bytes

    @classmethod
    def open(cls) -> "Cache":
        megabytes = os.environ.get("MEMSYS_CACHE_MB") or str(_DEFAULT_MEGABYTES)
        if not megabytes.isdecimal():
            raise SetupError(f"MEMSYS_CACHE_MB must be a whole number of megabytes, not '{megabytes}'.")
        return cls(cache_folder() / _FILE, int(megabytes) * 10**6)

    @classmethod
    def disabled(cls) -> "Cache":
        return cls(None, 0)

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        if self.path and keys:
            with self._survive_errors(), self._transaction(self.path) as database:
                for key in keys:
                    found.update(database.execute("SELECT key, value FROM calls WHERE key = ?", (key,)))
                database.executemany(
                    "UPDATE calls SET used = ? WHERE key = ?", [(time.time(), k) for k in found]
                )
        return found

    def put(self, entries: Mapping[bytes, bytes]) -> None:
        if self.path and entries:
            with self._survive_errors(), self._transaction(self.path) as database:
                rows = [(key, value, time.time()) for key, value in entries.items()]
                database.executemany("INSERT OR REPLACE INTO calls VALUES (?, ?, ?)", rows)
                self._evict(database)

    def blocks(self, kind: str, texts: Sequence[str], build: Build) -> Iterator[bytes]:
        """An index of the texts, in pieces that are to be joined. Only a store's cache keeps them.

        `kind` must change whenever `build` would give other bytes for the same texts.
        """
        if texts:
            yield build(texts).value

    def size(self) -> int:
        return self.path.stat().st_size if self.path and self.path.exists() else 0

    def clear(self) -> None:
        """Works on a damaged file too. Runs that are under way start a new one."""
        if self.path:
            self.path.unlink(missing_ok=True)
            Path(f"{self.path}-journal").unlink(missing_ok=True)

    def _evict(self, database: sqlite3.Connection) -> None:
        in_use = """SELECT (page_count - freelist_count) * page_size
                    FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        oldest_tenth = """DELETE FROM calls WHERE key IN
                          (SELECT key FROM calls ORDER BY used LIMIT (SELECT count(*) / 10 + 1 FROM calls))"""
        while database.execute(in_use).fetchone()[0] > self.max_bytes:
            if not database.execute(oldest_tenth).rowcount:
                break

    @staticmethod
    @contextmanager
    def _transaction(path: Path) -> Iterator[sqlite3.Connection]:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)  # It holds what users said.
        with closing(sqlite3.connect(path, timeout=60)) as database, database:
            if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'calls_by_use'").fetchall():
                database.executescript(_SCHEMA)
            database.execute("BEGIN IMMEDIATE")
            yield database

    @contextmanager
    def _survive_errors(self) -> Iterator[None]:
        """A cache that is full, damaged or read-only may cost time, but never the run."""
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            logging.getLogger("memsys").warning(
                "Going on without the cache at %s: %s. `memsys cache --clear` resets it.", self.path, error
            )
            self.path = None
