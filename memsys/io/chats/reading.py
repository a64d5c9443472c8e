"""Reads the user's own chats. The layout is told from the content, and the file is streamed."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from memsys.errors import InputError, first_problem
from memsys.io.chats import chatgpt, claude, messages
from memsys.io.chats.conversation import Conversation, Skipped
from memsys.io.chats.log import Logged, grouped
from memsys.io.chats.table import read_table
from memsys.io.files import is_archive
from memsys.io.json_stream import Record, is_json, json_records

_EXPORTED = re.compile(r"conversations(-\d+)?\.json", re.IGNORECASE)
_LAYOUTS = {
    "mapping": chatgpt.read,
    "chat_messages": claude.read,
    "messages": messages.read,
    "conversations": messages.read,
    "conversation": messages.read,
}


def read_chats(path: str | PathLike[str], skipped: Skipped) -> Iterator[Conversation]:
    """In the file's order. A table or log may give one conversation in several pieces, with the same `id`."""
    found = False
    before = skipped.total()
    for conversation in _conversations(Path(path).expanduser(), skipped):
        if conversation.turns:
            found = True
            yield conversation
        else:
            skipped.add("conversation with no message")
    if not found:
        reasons = skipped.lines() if skipped.total() > before else []
        raise InputError("\n".join([f"{path} holds no chat in a layout that memsys reads.", *reasons]))


def _conversations(path: Path, skipped: Skipped) -> Iterator[Conversation]:
    if path.is_dir():
        yield from _unpacked(path, sorted(path.iterdir()), skipped)
    elif path.exists() and not path.is_file():
        raise InputError(f"{path} is no regular file. Save the chats to one first.")
    elif is_archive(path):
        try:
            with zipfile.ZipFile(path) as archive:
                if "xl/workbook.xml" in archive.namelist() or "content.xml" in archive.namelist():
                    raise InputError(f"{path} is a workbook. Save it as CSV in UTF-8.")
                members = [zipfile.Path(archive, name) for name in sorted(set(archive.namelist()))]
                yield from _unpacked(path, members, skipped)
        except (zipfile.BadZipFile, RuntimeError) as error:  # The second is for a password.
            raise InputError(f"Cannot unpack {path}, which may be cut short: {error}") from None
    elif is_json(path):
        yield from _from_json(path, skipped)
    elif path.suffix.lower().startswith(".json") and path.stat().st_size:
        raise InputError(f"{path} does not open with {{ or [. Remove what stands before the JSON.")
    else:
        yield from grouped(read_table(path, skipped))


def _unpacked(path: Path, files: list[Path] | list[zipfile.Path], skipped: Skipped) -> Iterator[Conversation]:
    if not (exported := [file for file in files if _EXPORTED.fullmatch(file.name)]):
        raise InputError(f"{path} holds no conversations.json. If the chats are in another file, name that.")
    for file in exported:
        yield from _from_json(file, skipped)


def _from_json(path: Path | zipfile.Path, skipped: Skipped) -> Iterator[Conversation]:
    for array, records in groupby(json_records(path), _array_of_messages):
        if array is not None:
            yield from grouped(_logged(path.name, records, skipped))
            continue
        for record in records:
            skipped.place = f"{path.name}, {record.place}"
            if record.problem:
                skipped.add("line that is not valid JSON")
            else:
                yield from _from_record(record.value, skipped)


def _logged(file: str, records: Iterable[Record], skipped: Skipped) -> Iterator[Logged]:
    for record in records:
        skipped.place = f"{file}, {record.place}"
        try:
            yield messages.read_alone(record.value, skipped)
        except ValidationError as error:
            skipped.add("malformed message", detail=first_problem(error))


def _array_of_messages(record: Record) -> int | None:
    """Messages that stand alone form one log for each array, or for the file."""
    is_message = isinstance(record.value, dict) and {"role", "from"} & set(map(str.lower, record.value))
    return record.array if is_message and not _layout(record.value) else None


def _layout(value: Any) -> Any:
    keys = set(map(str.lower, value)) if isinstance(value, dict) else set()
    return next((read for key, read in _LAYOUTS.items() if key in keys), None)


def _from_record(value: Any, skipped: Skipped) -> Iterator[Conversation]:
    if isinstance(value, list):
        value = {"messages": value}
    if not (read := _layout(value)):
        skipped.add("record in no known layout")
    elif isinstance(inner := value.get("conversations"), list) and any(map(_layout, inner)):
        for wrapped in inner:
            yield from _from_record(wrapped, skipped)
    else:
        try:
            yield read(value, skipped)
        except ValidationError as error:
            skipped.add("malformed conversation", detail=first_problem(error))
