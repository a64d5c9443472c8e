"""A conversation of a Claude export."""

import re
from datetime import datetime
from typing import Any

from memsys.io.chats.conversation import Conversation, Lenient, Said, Skipped, conversation, spoken, time_of
from memsys.io.chats.fields import Fields
from memsys.io.chats.threads import visible_thread

_NOTICE = re.compile(r"```\s*This block is not supported[^`]*```")
_BLOCKS = {"thinking": "reasoning", "tool_use": "tool call or result", "tool_result": "tool call or result"}


class _Block(Lenient):
    type: str = "text"
    text: str = ""


class _Message(Lenient):
    uuid: str = ""
    parent_message_uuid: str | None = None
    sender: str = ""
    text: str = ""
    content: list[_Block] | None = None
    created_at: Any = None
    attachments: list[Any] | None = None
    files: list[Any] | None = None


class _Export(Lenient):
    uuid: str = ""
    created_at: Any = None
    current_leaf_message_uuid: str | None = None
    chat_messages: list[_Message]


def read(record: Any, fields: Fields) -> list[Conversation]:
    export, skipped = _Export.model_validate(record), fields.skipped
    user = fields.of_export(record, _Export.model_fields)
    messages = export.chat_messages
    for message in messages:
        fields.leave(message.unread("chat_messages."), None, is_export=True)
        for block in message.content or ():
            fields.leave(block.unread("chat_messages.content."), None, is_export=True)
    by_id = {message.uuid: message for message in sorted(messages, key=lambda m: str(m.created_at or ""))}
    # Older exports have no links, and are one flat list.
    if len(by_id) == len(messages) and any(message.parent_message_uuid in by_id for message in messages):
        parents = {key: message.parent_message_uuid for key, message in by_id.items()}
        messages = [by_id[key] for key in visible_thread(parents, export.current_leaf_message_uuid, skipped)]
    start = time_of(export.created_at, skipped)
    return [conversation(export.uuid, (_said(message, start, skipped) for message in messages), user)]


def _said(message: _Message, start: datetime | None, skipped: Skipped) -> Said | None:
    skipped.add("image, audio or file", max(len(message.attachments or ()), len(message.files or ())))
    texts = []
    # The flat text repeats the blocks, the reasoning too, so it counts only where there are none.
    for block in message.content or [_Block(text=_NOTICE.sub("", message.text))]:
        if block.type.strip().lower() == "text":
            texts.append(block.text.strip())
        else:
            skipped.add(_BLOCKS.get(block.type.strip().lower(), "image, audio or file"))
    time = time_of(message.created_at, skipped) or start
    return spoken(message.sender, "\n\n".join(filter(None, texts)), time, skipped)
