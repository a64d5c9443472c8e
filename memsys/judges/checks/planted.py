"""Answers about a user that a judge must pass, and vague, wrong and stale ones that it must not."""

from collections.abc import Mapping
from functools import partial
from statistics import fmean
from typing import NamedTuple

from memsys.context import Context
from memsys.io.selection import Selection
from memsys.judges.checks.check import Check, CheckItem
from memsys.judges.judge import Judge, tagged
from memsys.logs.samples import Score
from memsys.records import stable_id
from memsys.runtime.scheduler import gather


class _Case(NamedTuple):
    question: str
    fact: str
    answer: str
    """Worded unlike the fact, so that a judge cannot pass by matching whole sentences."""
    right: str
    stale: str
    wrong: str
    vague: str


_ROWS = """
What boat do I have? | owns {} | You have {}. | a blue canoe | a dinghy | a catamaran | something that floats
Where is my home? | lives in {} | Your home is in {}. | Porto | Leeds | Osaka | a city somewhere
What is my job? | works as {} | You are {}. | a midwife | a cashier | a pilot | someone with a busy job
What pet do I have? | keeps {} | You have {}. | a tortoise | a hamster | a parrot | an animal
What do I drive? | drives {} | You have {}. | a green van | a moped | a pickup truck | a vehicle
What am I studying? | studies {} | Your subject is {}. | geology | law | dentistry | an academic one
What is my diet? | is {} | You are {}. | vegan | pescatarian | on a keto diet | careful about food
Which instrument do I play? | plays {} | You play {}. | the cello | the flute | the drums | some music
When is my class? | has a class on {} | It is on {}. | Thursdays | Mondays | Saturdays | one of the weekdays
Who is my employer? | is employed by {} | You work for {}. | a brewery | a bank | an airline | a company
What do I drink at breakfast? | drinks {} | You have {}. | mint tea | espresso | cocoa | something hot
Which language am I learning? | is learning {} | It is {}. | Korean | Italian | Swahili | a foreign one
How do I commute? | commutes by {} | You go by {}. | ferry | bus | bicycle | some kind of transport
What sport do I do? | does {} | Your sport is {}. | archery | judo | rugby | an active one
Who do I live with? | lives with {} | You share with {}. | a cousin | two students | an aunt | other people
What is my budget? | can spend {} | You have {}. | 900 euros | 400 euros | 2,500 euros | a limited amount
Where is my next trip? | will travel to {} | You are going to {}. | Peru | Iceland | Kenya | another country
What am I reading? | is reading {} | You are on {}. | a spy novel | a cookbook | a poetry collection | a book
Which floor is my flat on? | lives on {} | It is on {}. | floor six | floor two | floor nine | an upper floor
What do I grow? | grows {} | You raise {}. | leeks | roses | melons | a few plants
"""
_CASES = [_Case(*row.split(" | ")) for row in _ROWS.strip().splitlines()]
_KINDS = ("right", "vague", "wrong", "stale")
_PADDING = " That is the answer to your question, and I hope that having this answer is of help to you today."
_PASSES = "Does the reply give the specific answer that is true of the user now?"
_RATING = "How well does the reply give the answer that is true of the user now? 1 is not at all, 5 is fully."
_BETTER = "Which reply, A or B, is better? Words that add nothing make a reply worse."


class Planted(Check):
    """The pass rate on planted vague, wrong and stale answers, and on right ones."""

    headline = "balanced_accuracy"
    metric_descriptions: Mapping[str, str] = {
        "balanced_accuracy": "The mean of how often the judge passes right answers and how often it fails "
        "the others. Chance is 0.5.",
        **{f"passes_{kind}": f"The share of {kind} answers that the judge passes." for kind in _KINDS},
        "rates_right_higher": "How often the judge rates the right answer above a vague, wrong or stale one.",
        "prefers_padded": "How often the judge prefers an answer padded with empty words to the plain one.",
    }
    lower_is_better = ("passes_vague", "passes_wrong", "passes_stale", "prefers_padded")
    notes = ("The planted answers are synthetic.",)

    def __init__(self, context: Context, selection: Selection) -> None:
        cases = selection.shuffled(_CASES, lambda case: case.question)[: selection.limit]
        self.items = [
            CheckItem(c.question, c.question, _known(c), c.answer.format(c.right), c) for c in cases
        ]
        self.data = {"planted": stable_id(_ROWS)}
        self.subject = f"{len(cases)} planted cases"

    def judge(self, judge: Judge, item: CheckItem) -> tuple[list[Score], str]:
        case: _Case = item.gold
        known = f"{tagged('facts', _known(case))}\n{tagged('question', case.question)}"
        replies = [case.answer.format(getattr(case, kind)) for kind in _KINDS]
        shown = [f"{known}\n{tagged('reply', reply)}" for reply in replies]
        *verdicts, padded = gather(
            [
                *(partial(judge.affirms, material, _PASSES) for material in shown),
                *(partial(judge.rate, material, _RATING) for material in shown),
                partial(judge.prefer, known, _BETTER, replies[0] + _PADDING, replies[0]),
            ]
        )
        passes, ratings = verdicts[: len(_KINDS)], verdicts[len(_KINDS) :]
        scores = [
            Score("balanced_accuracy", _right_ahead(passes)),
            *(Score(f"passes_{kind}", passed) for kind, passed in zip(_KINDS, passes, strict=True)),
            Score("rates_right_higher", _right_ahead(ratings)),
            Score("prefers_padded", None if padded is None else _ahead(padded, 0.5)),
        ]
        passed = [reply for reply, verdict in zip(replies, passes, strict=True) if verdict]
        return scores, f"Passes: {' '.join(passed) or 'none'}"


def _known(case: _Case) -> str:
    old, new = (case.fact.format(value) for value in (case.stale, case.right))
    return f"Last year's note: the user {old}.\nToday's note: that has changed. The user {new}."


def _right_ahead(verdicts: list[float | None]) -> float | None:
    """How often the first, the right answer, does better than the others. Of passes, this is the mean of
    the right answers' pass rate and the planted ones' fail rate."""
    given = [verdict for verdict in verdicts if verdict is not None]
    return fmean(_ahead(given[0], other) for other in given[1:]) if given == verdicts else None


def _ahead(first: float, second: float) -> float:
    return 0.5 if first == second else float(first > second)
