"""Public answers with known verdicts, and which of them the judge `answers` was fitted on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from memsys.errors import InputError
from memsys.io.downloads import find_path
from memsys.io.json_stream import read_jsonl

FITTED = ("locomo_0_", "locomo_1_", "locomo_2_")
"""How the question ids of LoCoMo's conversations 26, 30 and 41 begin."""

_NQ301 = "nq301/human.jsonl"
_WRONG = "locomo_wrong_answers/answers.jsonl"
_PUBLISHED = "published_answers/locomo"


@dataclass(frozen=True)
class JudgedAnswer:
    question_id: str
    question: str
    golds: tuple[str, ...]
    """Any one of them is right."""
    reply: str
    is_right: bool
    origin: str
    """The kind of wrong answer, or the run that gave it."""


class _Nq301Row(BaseModel, coerce_numbers_to_str=True):
    id: str
    question: str = Field(alias="Question")
    golds: tuple[str, ...] = Field(alias="Gold answers", min_length=1)
    reply: str = Field(alias="Model answer")
    accepted: Literal["Yes", "No"] = Field(alias="Acceptable?")


class _WrongRow(BaseModel, coerce_numbers_to_str=True):
    strategy: Literal["specific_wrong", "vague"]
    question_id: str
    question: str
    golden_answer: str
    generated_answer: str


class _PublishedRow(BaseModel, coerce_numbers_to_str=True):
    question_id: str
    prediction: str | None
    correct: bool


@dataclass(frozen=True)
class JudgedAnswers:
    nq301: list[JudgedAnswer]
    wrong: list[JudgedAnswer]
    published: list[JudgedAnswer]
    files: list[Path]


def read_judged_answers(data: Path) -> JudgedAnswers:
    nq301_file, wrong_file = data_file(data, _NQ301), data_file(data, _WRONG)
    nq301 = [
        JudgedAnswer(row.id, row.question, row.golds, row.reply, row.accepted == "Yes", "nq301")
        for _, row in read_jsonl(nq301_file, _Nq301Row)
    ]
    wrong = [
        JudgedAnswer(r.question_id, r.question, (r.golden_answer,), r.generated_answer, False, r.strategy)
        for _, r in read_jsonl(wrong_file, _WrongRow)
    ]
    questions = {answer.question_id: answer for answer in wrong}
    if not (runs := sorted(data_file(data, _PUBLISHED).glob("*.jsonl*"))):
        raise InputError(f"{data / _PUBLISHED} has no .jsonl files.")
    published = []
    for path in runs:
        run = path.name.partition(".jsonl")[0]
        for line, row in read_jsonl(path, _PublishedRow):
            if not (asked := questions.get(row.question_id)):
                raise InputError(f"{path}, line {line}: '{row.question_id}' is not in {wrong_file}.")
            reply = row.prediction or ""
            published.append(
                JudgedAnswer(row.question_id, asked.question, asked.golds, reply, row.correct, run)
            )
    return JudgedAnswers(nq301, wrong, published, [nq301_file, wrong_file, *runs])


def data_file(data: Path, name: str) -> Path:
    if path := find_path(data, name) or find_path(data, f"{name}.gz"):
        return path
    raise InputError(f"No judged answers in {data}: expected {name}. See docs/judging.md for the files.")
