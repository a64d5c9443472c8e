"""A judge against the verdicts that frontier models gave by the official rules."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from memsys import (
    Check,
    CheckItem,
    Context,
    Derived,
    InputError,
    Judge,
    Score,
    Selection,
    find_path,
    gather,
    read_jsonl,
    sha256,
)

from .files import smallest_split, split_files
from .release import Question, read_questions
from .verdicts import verdict

_JUDGED, _PUBLISHED = "longmemeval/judged_answers.jsonl", "published_answers/longmemeval"


class _Row(BaseModel, coerce_numbers_to_str=True):
    question_id: str
    reply: str | None = Field(validation_alias=AliasChoices("hypothesis", "prediction"))
    is_right: bool = Field(validation_alias=AliasChoices(AliasPath("autoeval_label", "label"), "correct"))


class _Answer(NamedTuple):
    run: str
    metric: str
    row: _Row


class JudgedAnswers(Check):
    """Verdicts on LongMemEval's answers: agreement with frontier judges, and the order of published runs."""

    headline = "judged_agreement"
    only_answers = True
    metric_descriptions: Mapping[str, str] = {
        "judged_agreement": "How often the judge agrees with a frontier model's verdicts by LongMemEval's "
        "official rules.",
        "published_agreement": "How often the judge agrees with the published verdicts on other systems' "
        "answers.",
        "accuracy": "The share of a published run's answers that this judge passes.",
        "published_accuracy": "The share of a published run's answers that its own judge passed.",
    }
    shortcut_descriptions: Mapping[str, str] = {
        "pass_everything": "A judge that passes every answer.",
    }
    derived = (Derived(kind="group ranking", metric="accuracy", other="published_accuracy"),)
    notes = ("The verdicts on LongMemEval's answers are GPT-4o's and gpt-4o-mini's, not people's.",)

    def __init__(
        self, context: Context, selection: Selection, part: Literal["all", "dev", "test"] = "test"
    ) -> None:
        data = selection.data
        judged = data and (find_path(data, _JUDGED) or find_path(data, f"{_JUDGED}.gz"))
        if not data or not judged:
            raise InputError(f"The check `longmemeval` needs --data with {_JUDGED}. See docs/longmemeval.md.")
        folder = find_path(data, _PUBLISHED)
        runs = {judged: "judged_agreement"}
        runs |= dict.fromkeys(sorted(folder.glob("*.jsonl*")) if folder else (), "published_agreement")
        self.data = {f"longmemeval/answers/{path.name}": sha256(path) for path in runs}
        questions = read_questions(split_files(smallest_split(data), data))
        answers: dict[str, list[_Answer]] = {}
        for path, metric in runs.items():
            for row in _rows(path, questions):
                answers.setdefault(row.question_id, []).append(
                    _Answer(path.name.split(".jsonl")[0], metric, row)
                )
        wanted = selection.shuffled((key for key in answers if part in ("all", questions[key].part)), str)
        self.items = [_item(questions[key], answers[key]) for key in wanted[: selection.limit]]
        if not self.items:
            raise InputError(f"{judged} has no rows in the part '{part}'.")
        self.subject = f"answers to {len(self.items):,} LongMemEval questions"

    def judge(self, judge: Judge, item: CheckItem) -> tuple[list[Score], str]:
        question, answers = item.gold
        verdicts = gather([partial(verdict, judge, question, answer.row.reply or "") for answer in answers])
        passed = [answer.run for answer, value in zip(answers, verdicts, strict=True) if value]
        return _scores(question, answers, verdicts), f"Passes: {', '.join(passed) or 'none'}"


def _rows(path: Path, questions: dict[str, Question]) -> Iterator[_Row]:
    for line, row in read_jsonl(path, _Row):
        if row.question_id not in questions:
            raise InputError(f"{path}, line {line}: question_id '{row.question_id}' is not in the data.")
        yield row


def _item(question: Question, answers: list[_Answer]) -> CheckItem:
    replies = "\n".join(f"{answer.run}: {answer.row.reply}" for answer in answers)
    right = ", ".join(answer.run for answer in answers if answer.row.is_right)
    passing = _scores(question, answers, [1.0] * len(answers))
    return CheckItem(
        question.id,
        question.id.removesuffix("_abs"),
        f"{question.text}\n\nGold: {question.answer}\n\n{replies}",
        f"Passes: {right or 'none'}",
        (question, answers),
        {"pass_everything": [score for score in passing if "agreement" in score.metric]},
    )


def _scores(question: Question, answers: list[_Answer], verdicts: list[float | None]) -> list[Score]:
    agrees: dict[str, list[bool]] = {}
    by_run = []
    for (run, metric, row), value in zip(answers, verdicts, strict=True):
        agrees.setdefault(metric, []).extend([] if value is None else [(value > 0.5) == row.is_right])
        by_run += [
            Score("accuracy", value, f"run:{run}"),
            Score("published_accuracy", float(row.is_right), f"run:{run}"),
        ]
    groups = ("all", question.type if question.is_answerable else "abstention")
    means = {metric: fmean(values) if values else None for metric, values in agrees.items()}
    return [*(Score(metric, mean, group) for metric, mean in means.items() for group in groups), *by_run]
