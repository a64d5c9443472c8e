"""The user's own file of chats, labels and probes. docs/own-data.md describes it."""

from collections.abc import Iterator
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from memsys.errors import InputError
from memsys.io.chats.conversation import Conversation
from memsys.io.chats.fields import leaves
from memsys.io.chats.user_ids import UserIds
from memsys.io.dates import read_time
from memsys.io.files import is_archive
from memsys.io.json_stream import is_json, json_records, read_jsonl
from memsys.io.limits import check_gzip
from memsys.io.text import one_line
from memsys.records import MemoryType, Turn, stable_id

MAX_VALUE = 500
_MOST_NAMED = 20

Value = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_VALUE)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Time = Annotated[datetime | None, BeforeValidator(lambda given: read_time(given))]
_LOWER = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
_LABEL_KEYS = ("memories", "held", "forget", "queries")
_LABELS = {*_LABEL_KEYS, "query", "labelled_by", "label_error"}


def _group_name(tag: str) -> str:
    """So that `type: temporal` and `type:temporal` are one group."""
    parts = [" ".join(part.split()) for part in tag.split(":")]
    if not all(parts):
        raise ValueError(f"'{tag}' is not a tag. Write a name, or a facet and a value as in `type:temporal`")
    return ":".join(parts)


Tags = Annotated[
    list[Annotated[str, AfterValidator(_group_name)]],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]
_TAGS: TypeAdapter[list[str]] = TypeAdapter(Tags, config=ConfigDict(coerce_numbers_to_str=True))


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _in_any_case(cls, row: Any) -> Any:
        if not isinstance(row, dict):
            return row
        known = {*cls.model_fields, "text"}
        given = ((key, value) for key, value in row.items() if value is not None)
        return {key.lower() if key.lower() in known else key: value for key, value in given}


class Said(_Keys):
    model_config = ConfigDict(extra="allow")

    role: Annotated[Literal["system", "user", "assistant"], _LOWER]
    content: str = Field(validation_alias=AliasChoices("content", "text"))
    time: Time = None
    name: Annotated[str, AfterValidator(one_line)] | None = None


class Noted(_Keys):
    """A string alone is the value."""

    value: Value
    message: int | None = None
    """The number of the user's message that it rests on, counted from 1 among all messages."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, row: Any) -> Any:
        return {"value": row} if isinstance(row, str) else row


class Labelled(Noted):
    label: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^|\r\n]{1,80}$")] = "UNMAPPED"
    type: Annotated[MemoryType, _LOWER] = "direct"
    replaces: Value | None = None


class LabelledProbe(_Keys):
    """A question with its gold, as one line of your own benchmark file holds it."""

    user: Text | None = None
    query: Text
    memory: Value | None = None
    evidence: list[Annotated[str, StringConstraints(pattern=r"^.+:\s*\d+$")]] = []
    """Each is a chat's id and the number of a message, as in `3:1`."""
    answer: Text | None = None
    options: list[Text] = []
    time: Time = None
    """When it is asked."""
    tags: Tags = []
    note: str | None = None
    labelled_by: str | None = None

    @model_validator(mode="after")
    def _has_gold(self) -> Self:
        if not (self.memory or self.evidence or self.answer):
            raise ValueError("a probe needs a `memory`, `evidence` or an `answer`")
        if self.options and (self.answer not in self.options or len(set(self.options)) < 2):
            raise ValueError("`options` must hold the `answer` and at least one other")
        return self


class LabelledChat(_Keys):
    """A conversation with its gold memories, as one line of your own benchmark file holds it."""

    model_config = ConfigDict(extra="allow")

    user: Text | None = None
    id: Text | None = None
    time: Time = None
    messages: list[Said] = Field(min_length=1)
    held: list[Value] = []
    memories: list[Labelled] | None = None
    """None until it is labelled. An empty list says that there is nothing to remember."""
    forget: list[Noted] = []
    queries: list[LabelledProbe] = []
    tags: Any = []
    """A chat may have any keys, and a log may use this one for something else. See `valid_tags`."""
    labelled_by: str | None = None

    @property
    def valid_tags(self) -> list[str] | None:
        """None unless `tags` has the form of a probe's."""
        try:
            return _TAGS.validate_python(self.tags)
        except ValidationError:
            return None

    @property
    def unread_keys(self) -> list[str]:
        of_messages = (f"messages.{key}" for said in self.messages for key in said.model_extra or ())
        return [*(self.model_extra or ()), *dict.fromkeys(of_messages)]

    @property
    def ended(self) -> list[str]:
        """The memories that it replaces or forgets."""
        replaced = [item.replaces for item in self.memories or () if item.replaces]
        return [*replaced, *(item.value for item in self.forget)]

    @model_validator(mode="after")
    def _cites_the_user(self) -> Self:
        spoken = {
            n for n, said in enumerate(self.messages, 1) if said.role == "user" and said.content.strip()
        }
        for key in self.model_extra or ():
            if meant := get_close_matches(key.lower().replace("probes", "queries"), _LABEL_KEYS, 1, 0.8):
                raise ValueError(f"'{key}' is not a key of a chat. Did you mean '{meant[0]}'?")
        if self.forget and self.memories is None:
            raise ValueError("`forget` needs `memories` beside it, if only []")
        for item in [*(self.memories or []), *self.forget]:
            if not spoken:
                raise ValueError(f"'{item.value}' rests on nothing: the user wrote no message")
            if item.message is not None and item.message not in spoken:
                raise ValueError(f"'{item.value}' cites message {item.message}, which the user did not write")
        return self

    def turns(self, place: int = 0) -> dict[int, Turn]:
        """By the number of the message. A system message is no turn. `place` tells equal chats apart."""
        session = stable_id(
            [(said.role, said.content) for said in self.messages], self.held, self.user, place
        )
        return {
            n: Turn(
                stable_id(session, n), said.role, said.content, session, said.time or self.time, said.name
            )
            for n, said in enumerate(self.messages, 1)
            if said.role != "system"
        }


def _kind(row: Any) -> str:
    keys = set(map(str.lower, row)) if isinstance(row, dict) else set()
    return "probe" if "query" in keys and "messages" not in keys else "chat"


_Row: Any = Annotated[
    Annotated[LabelledChat, Tag("chat")] | Annotated[LabelledProbe, Tag("probe")], Discriminator(_kind)
]


def read_labelled(path: Path) -> Iterator[tuple[int, LabelledChat | LabelledProbe]]:
    """Yield the chats and probes of your own benchmark file, with their line numbers.

    If there are bad rows, it raises `InputError` and names them, after yielding the good rows that it has
    read.
    """
    user_ids = UserIds()
    for line, row in read_jsonl(path, _Row, _MOST_NAMED):
        if isinstance(row, LabelledChat) and row.user is None:
            parts = [("", row), *(("messages.", said) for said in row.messages if said.role == "user")]
            for prefix, part in parts:
                if suspect := user_ids.second_value(dict(leaves(part.model_extra or {}, prefix)), ""):
                    raise InputError(
                        f"{path}, line {line}: {suspect[1]} Give each chat a `user`: "
                        "the same one, if these are all one person's chats."
                    )
        yield line, row


def has_labels(path: Path) -> bool:
    """Whether a file has gold memories or probes. False for an export, or any other file of chats alone."""
    if path.is_dir() or is_archive(path) or not is_json(path):
        return False
    check_gzip(path)
    return any(
        _LABELS & set(map(str.lower, row.value)) for row in json_records(path) if isinstance(row.value, dict)
    )


def as_row(conversation: Conversation) -> dict[str, Any]:
    start = conversation.turns[0].time
    row = {
        "user": conversation.user,
        "time": start and start.isoformat(),
        "messages": list(_messages(conversation)),
    }
    return {key: value for key, value in row.items() if value}


def _messages(conversation: Conversation) -> Iterator[dict[str, str]]:
    for turn in conversation.turns:
        time = turn.time.isoformat() if turn.time and turn.time != conversation.turns[0].time else None
        said = {"role": turn.role, "content": turn.text, "time": time, "name": turn.speaker}
        yield {key: value for key, value in said.items() if value}
