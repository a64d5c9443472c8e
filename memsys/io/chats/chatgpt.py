"""A conversation of a ChatGPT export."""

import re
from datetime import datetime
from typing import Any

from memsys.io.chats.conversation import Conversation, Lenient, Said, Skipped, conversation, spoken, time_of
from memsys.io.chats.fields import Fields
from memsys.io.chats.threads import visible_thread

_CITATION = re.compile(r"\ue200[^\ue200\ue201]*\ue201|【\d+(:\d+)?†[^【】]*】")
_NAMED = re.compile(r'\ue200entity\ue202\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')  # Part of its sentence.
_CONTEXT = {"user_editable_context": "custom instructions", "model_editable_context": "ChatGPT's own memory"}


class _Author(Lenient):
    role: str = ""


class _Content(Lenient):
    content_type: str = "text"
    parts: tuple[Any, ...] = ()


class _Message(Lenient):
    author: _Author = _Author()
    content: _Content = _Content()
    create_time: Any = None
    recipient: str = "all"
    channel: str = "final"
    metadata: dict[str, Any] | None = None


class _Node(Lenient):
    message: _Message | None = None
    parent: str | None = None


class _Export(Lenient):
    id: str = ""
    conversation_id: str = ""
    create_time: Any = None
    current_node: str | None = None
    mapping: dict[str, _Node]


def read(record: Any, fields: Fields) -> list[Conversation]:
    export, skipped = _Export.model_validate(record), fields.skipped
    user = fields.of_export(record, _Export.model_fields)
    for node in export.mapping.values():
        fields.leave(_unread(node), None, is_export=True)
    nodes = sorted(export.mapping.items(), key=lambda pair: _written(pair[1]))
    time = time_of(export.create_time, skipped)
    said: list[Said] = []
    for key in visible_thread({key: node.parent for key, node in nodes}, export.current_node, skipped):
        if not (message := export.mapping[key].message):
            continue
        time = time_of(message.create_time, skipped) or time
        if not (new := _said(message, time, skipped)):
            continue
        if said and said[-1].role == new.role == "assistant":  # One reply can span several nodes.
            said[-1] = said[-1]._replace(text=f"{said[-1].text}\n\n{new.text}")
        else:
            said.append(new)
    return [conversation(export.conversation_id or export.id, said, user)]


def _unread(node: _Node) -> dict[str, Any]:
    unread = node.unread("mapping.")
    if message := node.message:
        unread |= message.unread("message.") | message.author.unread("message.author.")
        unread |= message.content.unread("message.content.")
        if message.metadata:  # Only one flag of its many keys is read.
            unread["message.metadata"] = message.metadata
    return unread


def _written(node: _Node) -> float:
    time = node.message and node.message.create_time
    return time if isinstance(time, int | float) else 0.0


def _said(message: _Message, time: datetime | None, skipped: Skipped) -> Said | None:
    role, kind = message.author.role, message.content.content_type.strip().lower()
    if kind in _CONTEXT:
        skipped.add(_CONTEXT[kind])
    elif (message.metadata or {}).get("is_visually_hidden_from_conversation"):
        skipped.add("hidden message")
    elif kind in ("thoughts", "reasoning_recap") or message.channel.lower() in ("analysis", "commentary"):
        skipped.add("reasoning")
    elif message.recipient.lower() != "all" or kind not in ("text", "multimodal_text"):
        skipped.add("tool call or result")
    else:
        parts = [part.get("text") if isinstance(part, dict) else part for part in message.content.parts]
        texts = [part for part in parts if isinstance(part, str)]
        skipped.add("image, audio or file", len(parts) - len(texts))
        text = "\n".join(filter(None, texts))
        if role.lower() == "assistant":
            text = _CITATION.sub("", _NAMED.sub(r"\1", text))
        return spoken(role, text, time, skipped)
    return None
