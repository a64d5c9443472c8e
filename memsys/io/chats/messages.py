"""A plain list of messages: OpenAI's layout and ShareGPT's."""

import re
from datetime import datetime
from html.parser import HTMLParser
from typing import Any

from pydantic import AliasChoices, Field

from memsys.io.chats.conversation import (
    Conversation,
    Lenient,
    Said,
    Skipped,
    conversation,
    is_user,
    spoken,
    time_of,
)
from memsys.io.chats.fields import Fields, Split, leaves, lowered
from memsys.io.chats.log import Logged, grouped

LISTS = ("messages", "conversations", "conversation")

_TIME = ("time", "timestamp", "created_at", "date")
_USER = ("user", "user_id", "username")
_CALLS = ("tool_calls", "function_call")
_MESSAGE = {
    "role": ("role", "from"),
    "text": ("value", "content", "text"),
    "speaker": ("name",),
    "time": _TIME,
}
_ALONE = _MESSAGE | {"conversation": ("conversation_id", "session_id", "chat_id"), "user": _USER}
_CHAT = {"conversation": ("conversation_id", "id"), "user": _USER, "time": _TIME}
_COUNTER = re.compile(r"(\d\d?) ?/ ?(\d\d?)(?=<div|(?<=/ \d)[^\W\d])")
_SCRAPED = re.compile(r"<(div|p)[ >].*</(div|p)>", re.DOTALL)


class _Values(Lenient):
    """What a chat or a message has for each meaning."""

    role: str = ""
    text: Any = ""
    speaker: str | None = None
    time: Any = None
    conversation: str = ""


class _Chat(Lenient):
    messages: list[Any] = Field(validation_alias=AliasChoices(*LISTS))
    system: Any = None
    chosen: Any = None
    rejected: Any = None


def read(record: Any, fields: Fields) -> list[Conversation]:
    """One conversation, unless its messages name several users."""
    chat, skipped = _Chat.model_validate(record), fields.skipped
    given = {lowered(key) for key, value in record.items() if value is not None}
    key = next(key for key in LISTS if key in given)
    found = fields.split(record, _CHAT, read=(key, "system", "chosen", "rejected"))
    values = _Values.model_validate(found.values)
    fields.leave(found.rest, found.user, found.labels)
    skipped.add("system message", bool(chat.system))
    skipped.add("chosen or rejected reply", bool(chat.chosen) + bool(chat.rejected))
    start = found.zoned(time_of(values.time, skipped))
    log = []
    for message in chat.messages:
        if not isinstance(message, dict):
            skipped.add("malformed message")
            continue
        own = fields.split(message, _MESSAGE | {"user": ()}, _CALLS, f"{key}.")
        said = _said(message, own, found.user, start, fields)
        user = own.user or (found.user if said and said.role == "user" else "")
        log.append(Logged(values.conversation, user, said, found.default_user))
    users = {entry.user for entry in log if entry.said and entry.said.role == "user"} | {found.user}
    if len(users - {""}) > 1:
        return list(grouped(log, skipped))
    return [conversation(values.conversation, (entry.said for entry in log), max(users), found.default_user)]


def read_alone(record: Any, fields: Fields) -> Logged:
    found = fields.split(record, _ALONE, _CALLS)
    name = _Values.model_validate(found.values).conversation
    return Logged(name, found.user, _said(record, found, found.user, None, fields), found.default_user)


def _said(
    record: dict[str, Any], found: Split, user: str, start: datetime | None, fields: Fields
) -> Said | None:
    message, skipped = _Values.model_validate(found.values), fields.skipped
    fields.leave(found.rest, user if is_user(message.role) else None, found.labels)
    if isinstance(message.text, str) and lowered(found.names.get("text", "")) == "value":
        text = _without_residue(message.text.strip(), message.role, skipped)
    else:
        text = _joined(message.text if isinstance(message.text, list) else [message.text], fields)
    calls = any(value for key, value in record.items() if lowered(key) in _CALLS)
    skipped.add("tool call or result", bool(calls and text.strip()))
    role = "tool" if calls and not text.strip() else message.role
    return spoken(role, text, found.zoned(time_of(message.time, skipped)) or start, skipped, message.speaker)


def _without_residue(text: str, role: str, skipped: Skipped) -> str:
    if (counter := _COUNTER.match(text)) and int(counter[1]) <= int(counter[2]):
        skipped.add("page counter in a message that is kept")
        text = text[counter.end() :]
    return _Page(text).text if role.lower() not in ("human", "user") and _SCRAPED.fullmatch(text) else text


def _joined(parts: list[Any], fields: Fields) -> str:
    texts = []
    for part in parts:
        if not isinstance(text := part.get("text") if isinstance(part, dict) else part, str | int | float):
            fields.skipped.add("image, audio or file")
            continue
        texts.append(str(text))
        if isinstance(part, dict):
            rest = {key: value for key, value in part.items() if key not in ("type", "text")}
            fields.leave(dict(leaves(rest, "content.")), None)
    return "\n".join(texts)


class _Page(HTMLParser):
    """The text of a reply that was scraped from a web page, without the labels of its buttons."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self._pieces: list[str] = []
        self._in_button = False
        self.feed(html)
        self.close()
        self.text = re.sub(r"\n{2,}", "\n", "".join(self._pieces))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._in_button |= tag == "button"
        if tag in ("p", "div", "br", "li", "pre", "tr", "td", "th", "h1", "h2", "h3", "h4"):
            self._pieces.append("\n")

    def handle_endtag(self, tag: str) -> None:
        self._in_button &= tag != "button"

    def handle_data(self, data: str) -> None:
        if not self._in_button:
            self._pieces.append(data)
