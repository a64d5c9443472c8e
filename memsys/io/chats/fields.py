"""Which column or key of a file is which, and which are not read."""

import json
import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from memsys.errors import InputError
from memsys.io.chats.conversation import Skipped, mended
from memsys.io.chats.settings import ReadSettings
from memsys.io.chats.user_ids import UserIds
from memsys.io.spreadsheets import MOST_NAMES, column_name, listed

Defaults = Mapping[str, Sequence[str]]
"""For each meaning that a kind of record can have, the keys that are read without `--map`."""

_DEEPEST = 8
_IN_UTC = re.compile(r"(?<![a-z])(?i:utc|gmt)(?![a-z]| ?[+-]\d)|(?<=[a-z])(?:Utc|UTC|Gmt|GMT)$")
_UNREAD = "Not read (--map can name the user, time, role, text, conversation or speaker)"
_OF_EXPORT = "Keys of the export that are not read"


class Split(NamedTuple):
    values: dict[str, Any]
    """By meaning."""
    names: dict[str, str]
    """By meaning, the field that the value is from."""
    rest: dict[str, Any]
    """By dotted path."""
    default_user: str
    """Whose it is without `--map`. Ids rest on this one, so that naming the user later doubles no turn."""

    @property
    def labels(self) -> dict[str, Any]:
        """The fields that name its conversation and speaker. `--map` may have taken a user's id for one."""
        return {self.names[key]: self.values[key] for key in ("conversation", "speaker") if key in self.names}

    @property
    def user(self) -> str:
        return _user_name(self.values.get("user"))

    def zoned(self, time: datetime | None) -> datetime | None:
        """A field such as `Timestamp (UTC)` gives the zone in its name. A day alone has none."""
        if time and not time.tzinfo and _IN_UTC.search(self.names.get("time", "")):
            has_clock = time.time() != datetime.min.time() or ":" in str(self.values["time"])
            return time.replace(tzinfo=UTC) if has_clock else time
        return time


def lowered(key: str) -> str:
    return key.strip().lower()


class Fields:
    """Of one file."""

    def __init__(self, path: Path, settings: ReadSettings, skipped: Skipped) -> None:
        self.skipped, self._path, self._given = skipped, path, settings.fields
        self.mapped = {meaning: column_name(name) for meaning, name in settings.fields.items()}
        self._wanted = set(filter(None, self.mapped.values()))
        self._parents = {name[:n] for name in self._wanted for n, sign in enumerate(name) if sign == "."}
        self._missing = {meaning for meaning, name in self.mapped.items() if name}
        self._seen: dict[str, None] = {}
        self._user_ids = UserIds()

    def split(
        self,
        record: Mapping[str, Any],
        defaults: Defaults,
        read: Collection[str] = (),
        prefix: str = "",
        spelling: Callable[[str], str] = lowered,
    ) -> Split:
        """The caller itself takes the keys in `read`. `prefix` is the path to a record within another."""
        keys = {spelling(key): key for key, value in record.items() if value is not None}
        values, names, default_user = {}, {}, ""
        for meaning, usual in defaults.items():
            key = next((keys[name] for name in usual if name in keys), None)
            if key and meaning == "user" and not isinstance(record[key], str | int):
                continue
            if key and meaning == "user":
                default_user = _user_name(record[key])
            if key and meaning not in self.mapped and not self._is_mapped(key):
                values[meaning], names[meaning] = record[key], key
        # A usual key that is null holds nothing that could be missed.
        rest = {
            key: value
            for key, value in record.items()
            if key not in names.values()
            and spelling(key) not in read
            and (value is not None or self._wanted or all(spelling(key) not in u for u in defaults.values()))
        }
        rest = dict(leaves(rest, prefix, self._wanted))
        if self._wanted:
            if self._missing and len(self._seen) <= MOST_NAMES:
                self._seen |= dict.fromkeys([*(prefix + key for key in names.values()), *rest])
            for meaning in defaults:
                if name := self._find(meaning, rest, prefix):
                    values[meaning], names[meaning] = rest[name], name
                    self._missing.discard(meaning)
            rest = {
                name: value
                for name, value in rest.items()
                if name not in names.values() and (value or column_name(name) not in self._parents)
            }
        return Split(values, names, rest, default_user)

    def has(self, record: Mapping[str, Any], meaning: str) -> bool:
        """Whether it has the field that `--map` names."""
        return meaning in self.mapped and bool(
            self._find(meaning, dict(leaves(record, "", self._wanted)), "")
        )

    def leave(
        self,
        rest: Mapping[str, Any],
        user: str | None,
        labels: Mapping[str, Any] | None = None,
        is_export: bool = False,
    ) -> None:
        """`user` is whose words these fields stand beside: "" if no one is named, None if no user's."""
        self.skipped.name(_OF_EXPORT if is_export else _UNREAD, rest)
        if user is None or "user" in self.mapped:
            return
        mapped = {name: value for name, value in (labels or {}).items() if self._is_mapped(name)}
        if suspect := self._user_ids.second_value({**rest, **mapped}, user):
            raise self._refusal(*suspect, names_users=bool(user))

    def _refusal(self, name: str, finding: str, names_users: bool) -> InputError:
        otherwise = (
            "If the users are already right, name their field in the same way."
            if names_users
            else "If these are all one person's chats, add --map user=none."
        )
        advice = f"If it tells users apart, add --map {shlex.quote(f'user={name}')}."
        return InputError(f"{self._path}: {finding} {advice} {otherwise}")

    def of_export(self, record: Mapping[str, Any], read: Collection[str]) -> str:
        """The user of one of its conversations."""
        if fixed := sorted(set(self.mapped) - {"user"}):
            raise InputError(
                f"{self._path} is a ChatGPT or Claude export, in which --map can name only the user, "
                f"and not the {fixed[0]}."
            )
        found = self.split(record, {"user": ()}, read)
        self.leave(found.rest, found.user, is_export=True)
        return found.user

    def check(self) -> None:
        """At the end of the file, since a key need not be in every record."""
        if suspect := self._user_ids.stranger():
            raise self._refusal(*suspect, names_users=True)
        if self._missing and self._seen:
            lacking = " or ".join(
                f"'{self._given[meaning]}' for the {meaning}" for meaning in sorted(self._missing)
            )
            raise InputError(
                f"{self._path} has no field {lacking}, as --map says. It has: {listed(self._seen)}."
            )

    def _is_mapped(self, key: str) -> bool:
        return bool(self._wanted) and (column_name(key) in self._wanted or column_name(key) in self._parents)

    def _find(self, meaning: str, flat: Mapping[str, Any], prefix: str) -> str | None:
        if not (wanted := self.mapped.get(meaning)):
            return None
        if self._given[meaning] in flat:  # Two keys may differ in their case alone.
            return self._given[meaning]
        return next(
            (n for n in flat if wanted in (column_name(n), column_name(n.removeprefix(prefix)))), None
        )


def leaves(
    record: Mapping[str, Any], prefix: str = "", whole_names: Collection[str] = (), depth: int = 1
) -> Iterator[tuple[str, Any]]:
    """By dotted path. Also within an object that was saved as text, as a table's `metadata` is."""
    for key, value in record.items():
        inner = value
        if isinstance(value, str) and value.startswith("{") and not _ends_one_of(key, whole_names):
            with suppress(ValueError, RecursionError):
                inner = json.loads(value)
        if isinstance(inner, dict) and inner and depth < _DEEPEST:
            yield from leaves(inner, f"{prefix}{key}.", whole_names, depth + 1)
        else:
            yield prefix + key, inner


def _ends_one_of(key: str, paths: Collection[str]) -> bool:
    return any(f".{path}".endswith(f".{column_name(key)}") for path in paths)


def _user_name(user: object) -> str:
    if isinstance(user, float) and user.is_integer():  # As data frames save a column with gaps.
        user = int(user)
    if isinstance(user, list) and len(user) == 1:
        user = user[0]
    return mended(str(user).strip()) if isinstance(user, str | int) else ""
