"""Reads the user's own chats. The layout is told from the content, and the file is streamed."""

import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from memsys.errors import InputError, first_problem
from memsys.io.chats import chatgpt, claude, messages
from memsys.io.chats.conversation import Conversation, Skipped
from memsys.io.chats.fields import Fields, lowered
from memsys.io.chats.log import Logged, grouped
from memsys.io.chats.settings import AS_WRITTEN, ReadSettings
from memsys.io.chats.table import read_table
from memsys.io.files import is_archive
from memsys.io.json_stream import Record, is_json, json_records
from memsys.io.limits import MOST_EMPTY_RECORDS, Padding, check_gzip, check_members
from memsys.io.spreadsheets import NoHeader

_EXPORTED = re.compile(r"conversations(-\d+)?\.json", re.IGNORECASE)
_LAYOUTS = {"mapping": chatgpt.read, "chat_messages": claude.read} | dict.fromkeys(
    messages.LISTS, messages.read
)
_MOST_MEMBERS, _MOST_EXPORTED = 200_000, 1000
_KNOWN = (
    "memsys reads ChatGPT and Claude exports, OpenAI messages and ShareGPT as JSON or JSON Lines, and logs "
    "with one message in each JSON record or CSV row. "
    "For a log with other names, add --map role=FIELD,text=FIELD."
)
_NO_ZONE = "Times without an offset, which --timezone leaves as they are written"


def read_chats(
    path: str | PathLike[str], skipped: Skipped, settings: ReadSettings = AS_WRITTEN
) -> Iterator[Conversation]:
    """In the file's order. A table or log may give one conversation in several pieces, with the same `id`."""
    found, before = False, skipped.lines()
    fields = Fields(file := Path(path).expanduser(), settings, skipped)
    skipped.padding = Padding("records without a message", MOST_EMPTY_RECORDS)
    try:
        for conversation in _conversations(file, fields):
            found = True
            yield _in_zone(conversation, settings, skipped) if settings.zone else conversation
    finally:
        skipped.padding, skipped.place = None, ""
    fields.check()
    if not found:
        reasons = [line for line in skipped.lines() if line not in before]
        raise InputError(
            "\n".join([f"{path} holds no chat in a layout that memsys reads.", *reasons, _KNOWN])
        )


def _in_zone(conversation: Conversation, settings: ReadSettings, skipped: Skipped) -> Conversation:
    """Only once the turns have their ids, which must not depend on the zone."""
    place, skipped.place = skipped.place, conversation.place
    skipped.note(_NO_ZONE, sum(bool(turn.time and not turn.time.tzinfo) for turn in conversation.turns))
    skipped.place = place
    turns = tuple(replace(turn, time=settings.local(turn.time)) for turn in conversation.turns)
    return replace(conversation, turns=turns)


def _conversations(path: Path, fields: Fields) -> Iterator[Conversation]:
    if path.is_dir():
        for name in _exported(path, [file.name for file in path.iterdir()]):
            check_gzip(path / name)
            yield from _from_json(path / name, fields)
    elif path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file. Save the chats to one first.")
    elif is_archive(path):
        try:
            yield from _from_archive(path, fields)
        except (zipfile.BadZipFile, RuntimeError) as error:  # The second is for a password.
            raise InputError(f"Cannot unpack {path}, which may be cut short: {error}") from None
    else:
        yield from _from_file(path, fields)


def _from_file(path: Path, fields: Fields) -> Iterator[Conversation]:
    check_gzip(path)
    if is_json(path):
        yield from _from_json(path, fields)
    elif path.suffix.lower().startswith(".json") and path.stat().st_size:
        raise InputError(f"{path} does not open with {{ or [. Remove what stands before the JSON.\n{_KNOWN}")
    else:
        try:
            yield from grouped(read_table(path, fields), fields.skipped)
        except InputError as error:
            # A file that failed before its first row may be no table at all, as a PDF is not.
            if isinstance(error, NoHeader) or not (fields.skipped.place or path.suffix.lower() == ".csv"):
                raise InputError(f"{error}\n{_KNOWN}") from None
            raise


def _from_archive(path: Path, fields: Fields) -> Iterator[Conversation]:
    with zipfile.ZipFile(path) as archive:
        if len(names := archive.namelist()) > _MOST_MEMBERS:
            raise InputError(f"{path} holds over {_MOST_MEMBERS:,} files. Unpack the chats, and name them.")
        if "xl/workbook.xml" in names or "content.xml" in names:
            raise InputError(f"{path} is a workbook. Save it as CSV in UTF-8.")
        check_members(path, archive, exported := _exported(path, names))
        for name in exported:
            yield from _from_json(zipfile.Path(archive, name), fields)


def _exported(path: Path, names: Sequence[str]) -> list[str]:
    if not (exported := sorted({name for name in names if _EXPORTED.fullmatch(name.rpartition("/")[2])})):
        raise InputError(
            f"{path} holds no conversations.json. If the chats are in another file, name that.\n{_KNOWN}"
        )
    if len(exported) > _MOST_EXPORTED:
        raise InputError(f"{path} holds over {_MOST_EXPORTED:,} files of conversations, which is the limit.")
    return exported


def _from_json(path: Path | zipfile.Path, fields: Fields) -> Iterator[Conversation]:
    file, skipped = path.name, fields.skipped
    for array, records in groupby(json_records(path), partial(_array_of_messages, fields)):
        if array is not None:
            yield from grouped(_logged(file, records, fields), skipped)
            continue
        for record in records:
            skipped.place = f"{file}, {record.place}"
            if record.problem:
                skipped.add("line that is not valid JSON")
            else:
                yield from _from_record(record.value, fields)


def _logged(file: str, records: Iterable[Record], fields: Fields) -> Iterator[Logged]:
    for record in records:
        fields.skipped.place = f"{file}, {record.place}"
        try:
            yield messages.read_alone(record.value, fields)
        except ValidationError as error:
            fields.skipped.add("malformed message", detail=first_problem(error))


def _array_of_messages(fields: Fields, record: Record) -> int | None:
    """Messages that stand alone form one log for each array, or for the file."""
    if not isinstance(value := record.value, dict):
        return None
    has_role = {"role", "from"} & set(map(str.lower, value)) or fields.has(value, "role")
    # A message's `conversation` is a name, and a chat's is a list.
    nested = {key: inner for key, inner in value.items() if isinstance(inner, list | dict)}
    return record.array if has_role and not _layout(nested) else None


def _layout(value: Any) -> Callable[[Any, Fields], list[Conversation]] | None:
    keys = set(map(lowered, value)) if isinstance(value, dict) else set()
    return next((read for key, read in _LAYOUTS.items() if key in keys), None)


def _from_record(value: Any, fields: Fields, user: str = "") -> Iterator[Conversation]:
    """`user` is that of the record which wraps this one."""
    skipped = fields.skipped
    if isinstance(value, list):
        value = {"messages": value}
    if not (read := _layout(value)):
        skipped.add("record in no known layout")
        if value and isinstance(value, dict):
            fields.leave(fields.split(value, {}).rest, None)
    elif isinstance(inner := value.get("conversations"), list) and any(map(_layout, inner)):
        wrapper = fields.split(value, {"user": ()}, read=["conversations"])
        fields.leave(wrapper.rest, wrapper.user or user)
        for wrapped in inner:
            yield from _from_record(wrapped, fields, wrapper.user or user)
    else:
        try:
            found = [one for one in read(value, fields) if one.turns]
        except ValidationError as error:
            skipped.add("malformed conversation", detail=first_problem(error))
        else:
            skipped.add("conversation with no message", not found)
            yield from (replace(one, user=one.user or user or None, place=skipped.place) for one in found)
