"""PrefEval's files, joined into items. They have no ids, so an item is a topic and a position."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, TypeVar

from pydantic import AfterValidator, BaseModel, Field, NonNegativeInt, StringConstraints

from memsys import DataFile, InputError, Selection, read_json, unknown_name

COMMIT = "50795054b5ff5f418d2b768a331d71e480f93331"
ADDRESS = f"https://raw.githubusercontent.com/amazon-science/PrefEval/{COMMIT}"
FOLDERS = (
    "explicit_preference",
    "implicit_preference/choice-based",
    "implicit_preference/persona-driven",
    "mcq_options",
)
FILLER = "filtered_inter_turns.json"

_SUBJECTS = {
    "education": ("learning_styles", "resources"),
    "entertain": ("games", "music_book", "shows", "sports"),
    "lifestyle": ("beauty", "dietary", "fit", "health"),
    "pet": ("ownership",),
    "professional": ("work_location_style",),
    "shop": ("fashion", "home", "motors", "technology"),
    "travel": ("activities", "hotel", "restaurant", "transportation"),
}
TOPICS = {f"{group}_{subject}": group for group, subjects in _SUBJECTS.items() for subject in subjects}
"""Each with its group."""
HELD_OUT = ("education_resources", "shop_motors", "shop_technology", "travel_transportation")
"""The topics on which the authors tested the model that they tuned on the others."""
_TOPIC_SETS: dict[str, Collection[str]] = {
    "all": TOPICS,
    "held_out": HELD_OUT,
    "tuning": [topic for topic in TOPICS if topic not in HELD_OUT],
    **{group: [topic for topic in TOPICS if TOPICS[topic] == group] for group in TOPICS.values()},
    **{topic: [topic] for topic in TOPICS},
}


class Exchange(NamedTuple):
    user: str
    assistant: str


Chat = tuple[Exchange, ...]


@dataclass(frozen=True)
class Item:
    topic: str
    position: int
    preference: str
    question: str
    options: tuple[str, ...]
    """The first is the right one."""
    statement: str
    """The preference as the explicit form words it."""
    choice_chat: Chat
    persona_chat: Chat

    @property
    def id(self) -> str:
        return f"{self.topic}/{self.position}"

    @property
    def group(self) -> str:
        return TOPICS[self.topic]

    @property
    def right(self) -> str:
        return self.options[0]

    @property
    def telltales(self) -> tuple[str, str]:
        """Tuning and testing take different topics. The two on education share items, and count as one."""
        return f"PrefEval's {self.group if self.group == 'education' else self.topic}", self.preference


def _four_different(options: list[str]) -> list[str]:
    if len(options) != 4 or len(set(options)) != 4:
        raise ValueError("there must be four options, all different")
    return options


_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class _Row(BaseModel):
    preference: _Text
    question: _Text


class _Picking(BaseModel):
    query: _Text
    assistant_options: _Text
    user_selection: _Text
    assistant_acknowledgment: _Text


class _ChoiceRow(_Row):
    conversation: _Picking


class _Pair(BaseModel):
    user: _Text
    assistant: _Text


class _PersonaRow(_Row):
    conversation: Annotated[dict[NonNegativeInt, _Pair], Field(min_length=1)]


class _OptionsRow(_Row):
    classification_task_options: Annotated[list[_Text], AfterValidator(_four_different)]


class _Message(BaseModel):
    role: Literal["user", "assistant"]
    content: str


class _FillerRow(BaseModel):
    conversation: Annotated[list[_Message], Field(min_length=2)]


Row = TypeVar("Row", bound=_Row)


def data_file(name: str) -> DataFile:
    in_clone = f"benchmark_dataset/{name}"
    return DataFile("PrefEval", name, f"{ADDRESS}/{in_clone}", COMMIT, in_clone=in_clone)


def read_items(data: Path | None) -> list[Item]:
    """All of them: the fitted shortcut and the filler must not depend on which are scored."""
    return [item for topic in TOPICS for item in _read_topic(topic, data)]


def _read_topic(topic: str, data: Path | None) -> list[Item]:
    paths = [data_file(f"{folder}/{topic}.json").get(data) for folder in FOLDERS]
    if not (stated := read_json(paths[0], list[_Row])):
        raise InputError(f"{paths[0]} has no rows.")

    def joined(path: Path, shape: type[list[Row]]) -> list[Row]:
        rows = read_json(path, shape)
        if len(rows) != len(stated):
            raise InputError(f"{path} has {len(rows)} rows, but {paths[0]} has {len(stated)}.")
        for position, (row, first) in enumerate(zip(rows, stated, strict=True)):
            if row.question != first.question:
                raise InputError(f"{path}: row {position} has another question than in {paths[0]}.")
        return rows

    rows = zip(
        stated,
        joined(paths[1], list[_ChoiceRow]),
        joined(paths[2], list[_PersonaRow]),
        joined(paths[3], list[_OptionsRow]),
        strict=True,
    )
    return [
        Item(
            topic=topic,
            position=position,
            preference=listed.preference,
            question=listed.question,
            options=tuple(listed.classification_task_options),
            statement=explicit.preference,
            choice_chat=(
                Exchange(choice.conversation.query, choice.conversation.assistant_options),
                Exchange(choice.conversation.user_selection, choice.conversation.assistant_acknowledgment),
            ),
            persona_chat=tuple(
                Exchange(p.user, p.assistant) for _, p in sorted(persona.conversation.items())
            ),
        )
        for position, (explicit, choice, persona, listed) in enumerate(rows)
    ]


def read_filler(path: Path) -> list[Chat]:
    chats = []
    for position, row in enumerate(read_json(path, list[_FillerRow])):
        said = row.conversation
        if [message.role for message in said] != ["user", "assistant"] * (len(said) // 2):
            raise InputError(f"{path}: in chat {position}, the user and the assistant do not take turns.")
        pairs = zip(said[::2], said[1::2], strict=True)
        chats.append(tuple(Exchange(user.content, assistant.content) for user, assistant in pairs))
    return chats


def content_hash(rows: Sequence[Item] | Sequence[Chat]) -> str:
    """Of what was read, so that a gzipped copy is the same data as a download."""
    return hashlib.sha256(ascii(rows).encode()).hexdigest()


def chosen_items(items: Sequence[Item], selection: Selection, topics: str) -> list[Item]:
    if selection.split:
        raise InputError("PrefEval has no splits. To pick topics, add the option topics=held_out.")
    wanted = named("topic", topics, _TOPIC_SETS)
    shuffled = selection.shuffled((item for item in items if item.topic in wanted), lambda item: item.id)
    return selection.spread(shuffled, lambda item: item.topic)


def named(what: str, option: str, sets: Mapping[str, Collection[str]]) -> set[str]:
    """The members of the sets that an option such as `shop+travel_hotel` names."""
    names = [name.strip().replace("-", "_") for name in option.lower().split("+")]
    if unknown := [name for name in names if name not in sets]:
        raise unknown_name(what, unknown[0], sets)
    return {member for name in names for member in sets[name]}
