"""From a `history` cell to turns. The release does not document the cells' format, so no text is dropped."""

import re
from contextlib import suppress
from typing import Literal

from pydantic import AliasChoices, BaseModel, Field, TypeAdapter, ValidationError

from memsys import Turn, stable_id

_Role = Literal["user", "assistant"]

_ROLES: dict[str, _Role] = {"user": "user", "human": "user"}
_ROLES |= dict.fromkeys(("assistant", "ai", "model", "gemini", "chatgpt"), "assistant")
_SPEAKER = re.compile(rf"^[ \t]*\[?({'|'.join(_ROLES)})(?:\]:?|:)", re.IGNORECASE | re.MULTILINE)


class _Message(BaseModel):
    role: str
    content: str = Field(validation_alias=AliasChoices("content", "text"))


_MESSAGES = TypeAdapter(list[_Message])


def as_turns(session: str, kind: str, text: str) -> tuple[Turn, ...]:
    said: list[tuple[_Role, str]] = _chat(text) if kind == "chat_history" else [("user", text)]
    speaker = None if kind == "chat_history" else "web search"
    return tuple(
        Turn(stable_id(session, number), role, words.strip(), session, speaker=speaker)
        for number, (role, words) in enumerate(said)
        if words.strip()
    )


def _chat(text: str) -> list[tuple[_Role, str]]:
    """A JSON list of messages, or lines that start with a role. Anything else counts as the user's words."""
    with suppress(ValidationError, KeyError):
        return [(_ROLES[message.role.lower()], message.content) for message in _MESSAGES.validate_json(text)]
    opening, *rest = _SPEAKER.split(text)
    return [
        ("user", opening),
        *((_ROLES[who.lower()], words) for who, words in zip(rest[::2], rest[1::2], strict=True)),
    ]
