"""Is a reply right, given the gold? A judge against people, planted answers and frontier judges."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from statistics import fmean

from memsys.context import Context
from memsys.errors import InputError
from memsys.io.files import sha256
from memsys.io.selection import Selection
from memsys.judges.checks.check import Check, CheckItem
from memsys.judges.checks.judged_answers import FITTED, JudgedAnswer, read_judged_answers
from memsys.judges.judge import Judge
from memsys.logs.manifest import Derived
from memsys.logs.samples import Score
from memsys.runtime.scheduler import gather

_PASSES = {"specific_wrong": "passes_wrong", "vague": "passes_vague"}


class Answers(Check):
    """Verdicts on answers: agreement with people, wrong answers passed, and the order of published runs."""

    headline = "agreement"
    only_answers = True
    metric_descriptions: Mapping[str, str] = {
        "agreement": "How often the judge agrees with people on whether an answer is right.",
        "passes_wrong": "The share of deliberately wrong answers that the judge passes.",
        "passes_vague": "The share of deliberately vague answers that the judge passes.",
        "published_agreement": "How often the judge agrees with the published verdicts on other systems' "
        "answers.",
        "accuracy": "The share of a published run's answers that this judge passes.",
        "published_accuracy": "The share of a published run's answers that its own judge passed.",
    }
    lower_is_better = tuple(_PASSES.values())
    derived = (Derived(kind="group ranking", metric="accuracy", other="published_accuracy"),)
    notes = (
        "NQ301's verdicts are by people. The wrong and vague answers were written by a model, and the "
        "published verdicts are a frontier model's.",
        "LoCoMo's conversations 26, 30 and 41 are left out, since the judge `answers` was fitted on them.",
    )

    def __init__(self, context: Context, selection: Selection, published: int = 400) -> None:
        """`published` is the most questions on which to judge all the published runs."""
        if not selection.data:
            raise InputError("The check `answers` needs --data. See docs/judging.md for the files.")
        if published < 1:
            raise InputError(f"The check `answers` needs published=1 or more, not {published}.")
        found = read_judged_answers(selection.data)
        self.data = {f"answers/{path.parent.name}/{path.name}": sha256(path) for path in found.files}
        people = [_item(f"nq301/{number}", [answer]) for number, answer in enumerate(found.nq301, 1)]
        limit = selection.limit
        parts = {
            "NQ301 answers": (people, limit),
            "LoCoMo questions with wrong answers": (_held_out("wrong", found.wrong), limit),
            "with published ones": (
                _held_out("published", found.published),
                min(published, limit or published),
            ),
        }
        chosen = {
            name: selection.shuffled(items, lambda item: item.id)[:most]
            for name, (items, most) in parts.items()
        }
        if not all(chosen.values()):
            raise InputError(f"A file of judged answers in {selection.data} has no rows to check on.")
        self.items = [item for items in chosen.values() for item in items]
        self.subject = ", ".join(f"{len(items):,} {name}" for name, items in chosen.items())

    def judge(self, judge: Judge, item: CheckItem) -> tuple[list[Score], str]:
        answers: list[JudgedAnswer] = item.gold
        verdicts = gather([partial(_accepts, judge, answer) for answer in answers])
        judged = list(zip(answers, verdicts, strict=True))
        agrees = [float(verdict == answer.is_right) for answer, verdict in judged if verdict is not None]
        agreement = fmean(agrees) if agrees else None
        if item.id.startswith("nq301/"):
            scores = [Score("agreement", agreement)]
        elif item.id.startswith("wrong/"):
            scores = [Score(_PASSES[answer.origin], verdict) for answer, verdict in judged]
        else:
            scores = [Score("published_agreement", agreement)]
            for answer, verdict in judged:
                run = f"run:{answer.origin}"
                scores += [
                    Score("accuracy", verdict, run),
                    Score("published_accuracy", float(answer.is_right), run),
                ]
        return (
            scores,
            f"Passes: {', '.join(answer.origin for answer, verdict in judged if verdict) or 'none'}",
        )


def _held_out(part: str, answers: Iterable[JudgedAnswer]) -> list[CheckItem]:
    """An item for each question."""
    by_question: dict[str, list[JudgedAnswer]] = {}
    for answer in answers:
        if not answer.question_id.startswith(FITTED):
            by_question.setdefault(answer.question_id, []).append(answer)
    return [_item(f"{part}/{key}", group) for key, group in by_question.items()]


def _item(key: str, answers: Sequence[JudgedAnswer]) -> CheckItem:
    first = answers[0]
    replies = "\n".join(f"{answer.origin}: {answer.reply}" for answer in answers)
    shown = f"{first.question}\n\nGold: {' | '.join(first.golds)}\n\n{replies}"
    right = ", ".join(answer.origin for answer in answers if answer.is_right)
    return CheckItem(key, first.question_id, shown, f"Passes: {right or 'none'}", answers)


def _accepts(judge: Judge, answer: JudgedAnswer) -> float | None:
    """1 if it does so by any of the golds. A verdict between 0 and 1 is rounded."""
    verdicts = []
    for gold in answer.golds:
        verdicts.append(verdict := judge.correct(answer.question, gold, answer.reply))
        if verdict is not None and verdict > 0.5:
            return 1.0
    return None if None in verdicts else 0.0
