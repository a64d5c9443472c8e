"""Fixed user turns, from MT-Bench, MT-Bench-101 or the user's own file."""

from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, Field, model_validator

from memsys import DataFile, InputError, read_jsonl

_RAW = "https://raw.githubusercontent.com"
SOURCES = {
    split: DataFile(split, Path(path).name, f"{_RAW}/{repository}/{commit}/{path}", commit, in_clone=path)
    for split, repository, commit, path in (
        ("mt_bench", "lm-sys/FastChat", "0e6d3e4", "fastchat/llm_judge/data/mt_bench/question.jsonl"),
        ("mt_bench_101", "mtbench101/mt-bench-101", "bc18b3e", "data/subjective/mtbench101.jsonl"),
    )
}
MAX_TURNS = 100


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank")
    return text


_Text = Annotated[str, AfterValidator(_not_blank)]


class Said(BaseModel, frozen=True):
    role: Annotated[Literal["user", "assistant"], BeforeValidator(lambda role: str(role).strip().lower())]
    text: _Text = Field(validation_alias=AliasChoices("text", "content"))


@dataclass(frozen=True)
class Scenario:
    id: str
    turns: tuple[str, ...]
    category: str = ""
    sessions: tuple[tuple[Said, ...], ...] = ()
    """Earlier ones, which only a memory can carry into the conversation."""
    goal: str = ""


def _user_side(turn: object) -> object:
    return turn.get("user", turn) if isinstance(turn, dict) else turn


def _as_said(turn: object) -> object:
    return {"role": "user", "text": turn} if isinstance(turn, str) else turn


class _Row(BaseModel, coerce_numbers_to_str=True):
    id: str = Field("", validation_alias=AliasChoices("id", "question_id"))
    category: str = Field("", validation_alias=AliasChoices("category", "task"))
    turns: list[Annotated[_Text, BeforeValidator(_user_side)]] = Field(
        min_length=1, max_length=MAX_TURNS, validation_alias=AliasChoices("turns", "history")
    )
    sessions: list[list[Annotated[Said, BeforeValidator(_as_said)]]] = []
    goal: str = ""

    @model_validator(mode="before")
    @classmethod
    def _spelt_right(cls, row: object) -> object:
        """Other fields are the user's own business, but a misspelt one would be lost without a word."""
        if not isinstance(row, dict):
            return row
        fields = {key.strip().lower(): value for key, value in row.items()}
        for key in fields.keys() - cls.model_fields.keys():
            for meant in get_close_matches(key, cls.model_fields.keys() - fields.keys(), n=1, cutoff=0.75):
                raise ValueError(f"unknown field '{key}'. Did you mean '{meant}'?")
        return fields


def read_scenarios(path: Path) -> list[Scenario]:
    scenarios: dict[str, Scenario] = {}
    for line, row in read_jsonl(path, _Row):
        key = row.id or f"row-{len(scenarios) + 1}"
        if key in scenarios:
            raise InputError(f"{path}, line {line}: the id '{key}' appears twice.")
        sessions = tuple(tuple(session) for session in row.sessions if session)
        scenarios[key] = Scenario(key, tuple(row.turns), row.category, sessions, row.goal)
    if not scenarios:
        raise InputError(f"{path} has no rows.")
    return list(scenarios.values())
