"""What is read from and written to the store's tables."""

import sqlite3
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from secrets import token_hex
from typing import NamedTuple

from pydantic import TypeAdapter

from memsys.models.blocks import Block
from memsys.records import Memory, Turn

_MEMORY = TypeAdapter(Memory)
_IDS = TypeAdapter(tuple[str, ...])
_USER_TABLES = ("users", "turns", "memories", "calls", "blocks", "packed", "pages", "erased")


class Entry(NamedTuple):
    """A turn in the journal."""

    turn: Turn
    batch: str
    """Shared by the turns that the backend observed at once."""
    recalled: tuple[str, ...] = ()
    """For a reply of `chat`, the turns behind the memories that it was given."""


class KnownTurn(NamedTuple):
    turn: Turn
    """An erased one has no text, time or speaker."""
    is_erased: bool
    """Also if only a part of it is."""
    fingerprints: Sequence[str]
    """Of an erased one. Format 1 kept none."""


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
        """Also if only a part of it is."""
        query = """SELECT 1 FROM turns LEFT JOIN erased USING (user, id)
                   WHERE user = ? AND id = ? AND (text IS NULL OR fingerprints IS NOT NULL)"""
        return bool(self._database.execute(query, (user, key)).fetchone())

    def has_turn(self, user: str, key: str) -> bool:
        """Also if it was erased, so that the same file does not bring it back."""
        query = "SELECT 1 FROM turns WHERE user = ? AND id = ?"
        return bool(self._database.execute(query, (user, key)).fetchone())

    def count_turns(self, user: str) -> int:
        return int(self._database.execute("SELECT count(*) FROM turns WHERE user = ?", (user,)).fetchone()[0])

    def journal(self, user: str, skipping: int = 0) -> list[Entry]:
        """Skips at most so many turns, erased ones included, and never a part of a batch."""
        query = """SELECT position FROM turns WHERE user = ?1
                   AND id = (SELECT batch FROM turns WHERE user = ?1 ORDER BY position LIMIT 1 OFFSET ?2)"""
        start = skipping and self._database.execute(query, (user, skipping)).fetchone()
        return list(self.entries(user, start[0] - 1 if start else 0))

    def entries(self, user: str, after: int, last: int | None = None) -> Iterator[Entry]:
        """Between two positions, oldest first, without the erased ones."""
        query = """SELECT id, role, text, session, time, speaker, batch, recalled FROM turns
                   WHERE user = ? AND position > ? AND position <= ? ORDER BY position"""
        rows = self._database.execute(query, (user, after, sys.maxsize if last is None else last))
        for key, role, text, session, time, speaker, batch, recalled in rows:
            if text is not None:
                turn = Turn(key, role, text, session, time and datetime.fromisoformat(time), speaker)
                yield Entry(turn, batch, _IDS.validate_json(recalled) if recalled else ())

    def known_turns(self, user: str) -> Iterator[KnownTurn]:
        """Oldest first, with the erased ones."""
        query = """SELECT id, role, text, session, time, speaker, fingerprints
                   FROM turns LEFT JOIN erased USING (user, id) WHERE user = ? ORDER BY position"""
        for key, role, text, session, time, speaker, marks in self._database.execute(query, (user,)):
            turn = Turn(key, role, text or "", session, time and datetime.fromisoformat(time), speaker)
            yield KnownTurn(turn, text is None or bool(marks), (marks or "").split())

    def add_fingerprints(self, user: str, fingerprints: Mapping[str, Sequence[str]]) -> None:
        """A turn that loses a second part keeps those of its first text."""
        rows = ((user, key, " ".join(marks)) for key, marks in fingerprints.items())
        self._database.executemany("INSERT OR IGNORE INTO erased VALUES (?, ?, ?)", rows)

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
        query = """UPDATE pages SET value = '' WHERE user = ?1
                   AND (SELECT position FROM turns WHERE user = ?1 AND id = ?2) BETWEEN after + 1 AND last"""
        self._database.executemany(query, ((user, key) for key in texts))

    def pages(self, user: str) -> Iterator[tuple[int, int, bytes]]:
        """Each after one position and up to another. Together they span the journal, but for its end."""
        return self._database.execute(
            "SELECT after, last, value FROM pages WHERE user = ? ORDER BY after", (user,)
        )

    def spans_to_page(self, user: str, size: int) -> list[tuple[int, int]]:
        """Of the empty pages, and of each `size` turns after the last page."""
        query = "SELECT after, last, length(value) FROM pages WHERE user = ? ORDER BY after"
        pages = self._database.execute(query, (user,)).fetchall()
        end = pages[-1][1] if pages else 0
        query = "SELECT position FROM turns WHERE user = ? AND position > ? ORDER BY position"
        later = [position for (position,) in self._database.execute(query, (user, end))]
        return [
            *((after, last) for after, last, length in pages if not length),
            *pairwise([end, *later[size - 1 :: size]]),
        ]

    def put_page(self, user: str, after: int, last: int, value: bytes) -> None:
        self._database.execute("INSERT OR REPLACE INTO pages VALUES (?, ?, ?, ?)", (user, after, last, value))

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
        """Except those that a block holds."""
        query = """INSERT OR IGNORE INTO calls SELECT ?1, ?2, ?3
                   WHERE NOT EXISTS (SELECT 1 FROM packed WHERE user = ?1 AND key = ?2)"""
        self._database.executemany(query, ((user, key, value) for key, value in calls.items()))

    def keep_calls(self, user: str, kept: Collection[bytes]) -> None:
        held = self._database.execute("SELECT rowid, key FROM calls WHERE user = ?", (user,)).fetchall()
        rows = ((row,) for row, key in held if key not in kept)
        self._database.executemany("DELETE FROM calls WHERE rowid = ?", rows)

    def packed_calls(self, user: str, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Those that are held as parts of blocks."""
        query = """SELECT number, start, packed.size FROM packed JOIN blocks ON number = block
                   WHERE packed.user = ? AND packed.key = ? AND length(value) = blocks.size"""
        found: dict[bytes, bytes] = {}
        for key in keys:
            for block, start, size in self._database.execute(query, (user, key)).fetchall():
                with self._database.blobopen("blocks", "value", block, readonly=True) as value:
                    value.seek(start)
                    found[key] = value.read(size)
        return found

    def block(self, user: str, key: bytes) -> bytes | None:
        """None also for one that has been cut."""
        query = "SELECT value FROM blocks WHERE user = ? AND key = ? AND length(value) = size"
        return next((value for (value,) in self._database.execute(query, (user, key))), None)

    def block_kinds(self, user: str) -> dict[bytes, str]:
        return dict(self._database.execute("SELECT key, kind FROM blocks WHERE user = ?", (user,)))

    def add_block(self, user: str, key: bytes, kind: str, block: Block) -> None:
        """It takes the place of the calls that it consists of."""
        query = """INSERT INTO blocks VALUES (NULL, ?, ?, ?, ?, ?)
                   ON CONFLICT DO UPDATE SET size = excluded.size, value = excluded.value RETURNING number"""
        [(number,)] = self._database.execute(query, (user, key, kind, len(block.value), block.value))
        if block.calls:
            size = len(block.value) // len(block.calls)
            rows = [(user, call, number, n * size, size) for n, call in enumerate(block.calls)]
            self._database.executemany("INSERT OR REPLACE INTO packed VALUES (?, ?, ?, ?, ?)", rows)
            self._database.executemany("DELETE FROM calls WHERE user = ? AND key = ?", (r[:2] for r in rows))

    def delete_blocks(self, user: str, keys: Collection[bytes]) -> None:
        if keys:
            rows = ((user, key) for key in keys)
            self._database.executemany("DELETE FROM blocks WHERE user = ? AND key = ?", rows)
            self._database.execute(
                "DELETE FROM packed WHERE user = ? AND block NOT IN (SELECT number FROM blocks)", (user,)
            )

    def delete_user(self, user: str) -> None:
        for table in _USER_TABLES:
            self._database.execute(f"DELETE FROM {table} WHERE user = ?", (user,))

    def unscrubbed(self) -> list[str]:
        """The erasures since which the file has not been rewritten."""
        return [key for (key,) in self._database.execute("SELECT erasure FROM unscrubbed")]

    def note_erasure(self, key: str) -> None:
        self._database.execute("INSERT OR IGNORE INTO unscrubbed VALUES (?)", (key,))

    def note_scrubbed(self, keys: Iterable[str]) -> None:
        self._database.executemany("DELETE FROM unscrubbed WHERE erasure = ?", ((key,) for key in keys))
