"""The format of the user's own chats and their labels. docs/training.md describes it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from memsys.errors import InputError
from memsys.files import read_jsonl
from memsys.records import Change, Memory, MemoryType, Turn, fresh_id

MAX_VALUE = 500
_MOST_NAMED = 20

Value = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_VALUE)]
Row = TypeVar("Row", bound="Chat")
_LOWER = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _in_any_case(cls, row: Any) -> Any:
        if not isinstance(row, dict):
            return row
        known = {*cls.model_fields, "text"}
        return {key.lower() if key.lower() in known else key: value for key, value in row.items()}


class Said(_Keys):
    model_config = ConfigDict(extra="allow")

    role: Annotated[Literal["system", "user", "assistant"], _LOWER]
    content: str = Field(validation_alias=AliasChoices("content", "text"))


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


class Asked(_Keys):
    query: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    memory: Value


class Chat(_Keys):
    model_config = ConfigDict(extra="allow")

    user: str | None = None
    messages: list[Said] = Field(min_length=1)
    held: list[Value] = []
    memories: list[Labelled] | None = None
    """None until it is labelled. An empty list says that there is nothing to remember."""
    forget: list[Noted] = []
    queries: list[Asked] = []
    labelled_by: str | None = None

    @model_validator(mode="after")
    def _refers_to_what_is_there(self) -> Self:
        spoken = {
            n for n, said in enumerate(self.messages, 1) if said.role == "user" and said.content.strip()
        }
        new = self.memories or []
        for item in [*new, *self.forget]:
            if not spoken:
                raise ValueError(f"'{item.value}' rests on nothing: the user wrote no message")
            if item.message is not None and item.message not in spoken:
                raise ValueError(f"'{item.value}' cites message {item.message}, which the user did not write")
        current = set(self.held)
        for gone in [*filter(None, (item.replaces for item in new)), *(item.value for item in self.forget)]:
            if gone not in current:
                raise ValueError(f"'{gone}' is replaced or forgotten twice, or is not in `held`")
            current.remove(gone)
        for asked in self.queries:
            if asked.memory not in current | {item.value for item in new}:
                raise ValueError(f"the query for '{asked.memory}' wants a memory that is not held at the end")
        return self

    def turns(self) -> dict[int, Turn]:
        """By the number of the message. A system message is no turn."""
        session = fresh_id([(said.role, said.content) for said in self.messages], self.held)
        return {
            number: Turn(fresh_id(session, number), said.role, said.content, session)
            for number, said in enumerate(self.messages, 1)
            if said.role != "system"
        }

    def before(self) -> tuple[Memory, ...]:
        return tuple(Memory(fresh_id(value), value) for value in dict.fromkeys(self.held))

    def changes(self) -> Iterator[Change]:
        cited: dict[int | None, tuple[str, ...]] = {
            None: (),
            **{number: (turn.id,) for number, turn in self.turns().items()},
        }
        for item in self.memories or ():
            key = fresh_id(item.value, "new")
            memory = Memory(key, item.value, item.type, item.label, evidence=cited[item.message])
            yield (
                Change("modify", memory, fresh_id(item.replaces)) if item.replaces else Change("add", memory)
            )
        for gone in self.forget:
            request = Memory(fresh_id(gone.value, "gone"), gone.value, evidence=cited[gone.message])
            yield Change("delete", request, fresh_id(gone.value))


class LabelledChat(Chat):
    @model_validator(mode="after")
    def _has_labels(self) -> Self:
        if self.memories is None:
            raise ValueError(
                "no `memories`. Write [] for nothing to remember, or have `memsys label` fill it"
            )
        return self


def read_chats(path: Path, row_type: type[Row]) -> list[tuple[int, Row]]:
    if not (rows := list(read_jsonl(path, row_type, _MOST_NAMED))):
        raise InputError(f"{path} has no rows.")
    return rows
