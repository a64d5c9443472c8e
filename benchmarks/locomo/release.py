"""LoCoMo's file, as dated sessions and questions whose evidence names real turns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from memsys import InputError, Memory, Turn, first_problem, read_json, read_time, stable_id

Shape = TypeVar("Shape")


class _Said(BaseModel):
    speaker: str
    dia_id: str
    text: str
    blip_caption: str | None = None


class _Asked(BaseModel, coerce_numbers_to_str=True):
    question: str
    category: Annotated[int, Field(ge=1, le=5)]
    answer: str | None = None
    evidence: list[str] = []


class _Sample(BaseModel):
    sample_id: str
    conversation: dict[str, Any]
    qa: list[_Asked]
    observation: dict[str, dict[str, list[tuple[str, str | list[str]]]]] = {}


class Flag(BaseModel):
    """One finding of the audit."""

    question_id: str
    question: str
    error_type: str


@dataclass(frozen=True)
class Question:
    id: str
    """As in the audit, since the release has none."""
    user: str
    text: str
    category: int
    answer: str
    evidence: tuple[Turn, ...]
    bad_citations: int


@dataclass(frozen=True)
class Dialogue:
    name: str
    sessions: list[tuple[Turn, ...]]
    questions: list[Question]
    observations: list[Memory]


def read_conversations(path: Path) -> list[Dialogue]:
    samples = read_json(path, list[_Sample])
    if len({sample.sample_id for sample in samples}) < len(samples):
        raise InputError(f"{path}: two conversations have the same sample_id.")
    conversations = []
    for position, sample in enumerate(samples):
        try:
            conversations.append(_conversation(position, sample))
        except ValueError as error:
            raise InputError(f"{path}, {sample.sample_id}: {error}") from None
    return conversations


def _conversation(position: int, sample: _Sample) -> Dialogue:
    name = sample.sample_id
    turns: dict[str, Turn] = {}
    sessions = []
    keys = [key for key in sample.conversation if re.fullmatch(r"session_\d+", key)]
    for key in sorted(keys, key=lambda key: int(key.removeprefix("session_"))):
        time = read_time(sample.conversation.get(f"{key}_date_time"))
        session = []
        for said in _parsed(key, sample.conversation[key], list[_Said]):
            if said.dia_id.upper() in turns:
                raise ValueError(f"the turn {said.dia_id} appears twice")
            text = f"{said.text} [image: {said.blip_caption}]" if said.blip_caption else said.text
            # Both speakers are people to remember, so both are users.
            session.append(
                Turn(stable_id(name, said.dia_id), "user", text, stable_id(name, key), time, said.speaker)
            )
            turns[said.dia_id.upper()] = session[-1]
        sessions.append(tuple(session))
    questions = []
    for number, asked in enumerate(sample.qa):
        if asked.answer is None and asked.category != 5:
            raise ValueError(f"question {number} has no answer")
        cited = _ids(asked.evidence)
        evidence = tuple(turns[key] for key in cited if key in turns)
        questions.append(
            Question(
                id=f"locomo_{position}_qa{number}",
                user=name,
                text=asked.question,
                category=asked.category,
                answer=asked.answer or "",
                evidence=evidence,
                bad_citations=len(cited) - len(evidence),
            )
        )
    return Dialogue(name, sessions, questions, _observations(sample, turns))


def _observations(sample: _Sample, turns: dict[str, Turn]) -> list[Memory]:
    memories = []
    for by_speaker in sample.observation.values():
        for speaker, facts in by_speaker.items():
            for fact, ids in facts:
                if cited := [
                    turns[key] for key in _ids([ids] if isinstance(ids, str) else ids) if key in turns
                ]:
                    evidence = tuple(turn.id for turn in cited)
                    memory_id = stable_id(evidence, fact)
                    memories.append(
                        Memory(memory_id, fact, evidence=evidence, time=cited[0].time, speaker=speaker)
                    )
    return memories


def _ids(entries: Iterable[str]) -> list[str]:
    """An entry may hold several ids, and a list may repeat one."""
    return list(dict.fromkeys(key for entry in entries for key in re.findall(r"[^\s;,]+", entry.upper())))


def _parsed(key: str, value: object, shape: type[Shape]) -> Shape:
    try:
        return TypeAdapter(shape).validate_python(value)
    except ValidationError as error:
        raise ValueError(f"{key}.{first_problem(error)}") from None
