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
    spoken,
    time_of,
    whole,
)
from memsys.io.chats.log import Logged

_TIME = AliasChoices("time", "timestamp", "created_at", "date")
_USER = AliasChoices("user", "user_id", "username")
_COUNTER = re.compile(r"(\d\d?) ?/ ?(\d\d?)(?=<div|(?<=/ \d)[^\W\d])")
_SCRAPED = re.compile(r"<(div|p)[ >].*</(div|p)>", re.DOTALL)


class _Message(Lenient):
    role: str = Field("", validation_alias=AliasChoices("role", "from"))
    content: Any = Field("", validation_alias=AliasChoices("content", "text"))
    value: str | None = None
    name: str | None = None
    time: Any = Field(None, validation_alias=_TIME)
    tool_calls: Any = Field(None, validation_alias=AliasChoices("tool_calls", "function_call"))


class _Alone(_Message):
    conversation: str = Field("", validation_alias=AliasChoices("conversation_id", "session_id", "chat_id"))
    user: Any = Field(None, validation_alias=_USER)


class _Chat(Lenient):
    id: str = Field("", validation_alias=AliasChoices("conversation_id", "id"))
    user: Any = Field(None, validation_alias=_USER)
    time: Any = Field(None, validation_alias=_TIME)
    messages: list[Any] = Field(validation_alias=AliasChoices("messages", "conversations", "conversation"))
    system: Any = None
    chosen: Any = None
    rejected: Any = None


def read(record: Any, skipped: Skipped) -> Conversation:
    chat = _Chat.model_validate(record)
    skipped.add("system message", bool(chat.system))
    skipped.add("chosen or rejected reply", bool(chat.chosen) + bool(chat.rejected))
    given = [_Message.model_validate(message) for message in chat.messages if isinstance(message, dict)]
    skipped.add("malformed message", len(chat.messages) - len(given))
    start = time_of(chat.time, skipped)
    return conversation(
        chat.id, (_said(message, start, skipped) for message in given), _name(chat.user) or None
    )


def read_alone(record: Any, skipped: Skipped) -> Logged:
    message = _Alone.model_validate(record)
    return Logged(message.conversation, _name(message.user), _said(message, None, skipped))


def _name(user: object) -> str:
    return whole(str(user).strip(), Skipped()) if isinstance(user, str | int) else ""


def _said(message: _Message, start: datetime | None, skipped: Skipped) -> Said | None:
    if message.value is not None:
        text = message.value.strip()
        if (counter := _COUNTER.match(text)) and int(counter[1]) <= int(counter[2]):
            skipped.add("page counter in a message that is kept")
            text = text[counter.end() :]
        if message.role.lower() not in ("human", "user") and _SCRAPED.fullmatch(text):
            text = _Page(text).text
    else:
        given = message.content if isinstance(message.content, list) else [message.content]
        parts = [part.get("text") if isinstance(part, dict) else part for part in given]
        texts = [str(part) for part in parts if isinstance(part, str | int | float)]
        skipped.add("image, audio or file", len(parts) - len(texts))
        text = "\n".join(texts)
    role = "tool" if message.tool_calls and not text.strip() else message.role
    return spoken(role, text, time_of(message.time, skipped) or start, skipped, message.name or None)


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
