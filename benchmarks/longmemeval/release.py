"""The release's rows, read once. Their sessions wait in a temporary file until an episode is played."""

import hashlib
import json
import re
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, model_validator

from memsys import InputError, Turn, read_jsonl, read_time, stable_id

QuestionType = Literal[
    "single-session-user",
    "single-session-assistant",
    "single-session-preference",
    "multi-session",
    "temporal-reasoning",
    "knowledge-update",
]


def _time(given: object) -> datetime | None:
    return read_time(re.sub(r"\(\w+\) ", "", str(given)))  # As in 2023/05/30 (Tue) 23:40.


def _lower(given: object) -> object:
    return given.strip().lower() if isinstance(given, str) else given


_Time = Annotated[datetime, BeforeValidator(_time)]


class _Said(BaseModel):
    role: Annotated[Literal["user", "assistant"], BeforeValidator(_lower)]
    content: str
    has_answer: bool = False


class _Row(BaseModel, coerce_numbers_to_str=True):
    question_id: Annotated[str, BeforeValidator(_lower)]
    question_type: Annotated[QuestionType, BeforeValidator(_lower)]
    question: str
    answer: str
    question_date: _Time
    haystack_dates: list[_Time]
    haystack_sessions: list[list[_Said]]

    @model_validator(mode="after")
    def _has_a_date_for_each_session(self) -> Self:
        if len(self.haystack_dates) != len(self.haystack_sessions):
            raise ValueError("haystack_dates and haystack_sessions differ in length")
        return self


class _Place(NamedTuple):
    start: int
    size: int


class _Spool:
    """Neither gzip nor JSON can be read from the middle. A session that recurs is written once."""

    def __init__(self) -> None:
        self._file = TemporaryFile(buffering=0)  # noqa: SIM115 (it lives as long as the episodes)
        weakref.finalize(self, self._file.close)
        self._places: dict[bytes, _Place] = {}

    def write(self, session: Sequence[_Said]) -> _Place:
        text = json.dumps([(said.role, said.content) for said in session]).encode()
        if (key := hashlib.sha256(text).digest()) not in self._places:
            self._places[key] = _Place(self._file.seek(0, 2), len(text))
            while text:
                text = text[self._file.write(text) :]
        return self._places[key]

    def read(self, place: _Place) -> list[tuple[Literal["user", "assistant"], str]]:
        self._file.seek(place.start)
        return [(role, content) for role, content in json.loads(self._file.read(place.size))]


@dataclass(frozen=True, slots=True)
class Session:
    id: str
    """From its place in time. The release's ids say which sessions hold the answer."""
    time: datetime
    spool: _Spool
    place: _Place

    def turns(self) -> tuple[Turn, ...]:
        return tuple(
            Turn(stable_id(self.id, number), role, content, self.id, self.time)
            for number, (role, content) in enumerate(self.spool.read(self.place))
        )


@dataclass(frozen=True)
class Question:
    id: str
    type: QuestionType
    text: str
    answer: str
    time: datetime
    sessions: tuple[Session, ...]
    """Oldest first. Some are later than the question, on the same day."""
    evidence: tuple[Turn, ...]
    digest: str

    @property
    def is_answerable(self) -> bool:
        return not self.id.endswith("_abs")

    @property
    def part(self) -> Literal["dev", "test"]:
        """The release has no split for choosing settings, so a quarter of the questions is set aside."""
        return "test" if int(hashlib.sha256(self.id.encode()).hexdigest(), 16) % 4 else "dev"


def read_questions(paths: Iterable[Path]) -> dict[str, Question]:
    questions: dict[str, Question] = {}
    try:
        spool = _Spool()
        for path in paths:
            before = len(questions)
            for line, row in read_jsonl(path, _Row):
                if row.question_id in questions:
                    raise InputError(f"{path}, line {line}: question_id '{row.question_id}' appears twice.")
                questions[row.question_id] = _question(row, spool)
            if len(questions) == before:
                raise InputError(f"{path} has no rows.")
    except OSError as error:
        raise InputError(
            f"Cannot keep LongMemEval's sessions in {gettempdir()}: {error.strerror}. "
            "Set TMPDIR to a folder with room for the data."
        ) from None
    return questions


def _question(row: _Row, spool: _Spool) -> Question:
    dated = zip(row.haystack_dates, row.haystack_sessions, strict=True)
    sessions, evidence = [], []
    for number, (time, said) in enumerate(sorted(dated, key=lambda pair: pair[0].replace(tzinfo=None))):
        sessions.append(
            session := Session(stable_id(row.question_id, number), time, spool, spool.write(said))
        )
        if any(one.has_answer for one in said):
            evidence += [turn for turn, one in zip(session.turns(), said, strict=True) if one.has_answer]
    return Question(
        row.question_id,
        row.question_type,
        row.question,
        row.answer,
        row.question_date,
        tuple(sessions),
        tuple(evidence),
        hashlib.sha256(row.model_dump_json().encode()).hexdigest(),
    )
