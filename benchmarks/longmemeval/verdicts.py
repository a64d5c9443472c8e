"""Whether a reply is right, by the benchmark's five rules."""

import re

from memsys import Judge, tagged

from .release import Question

DECLINED = "I do not know: you never told me that."

_PLAIN = (
    "Does the reply give the truth? Other words for the same thing count, and so do all of the steps that "
    "lead to it. Only a part of it does not count."
)
_RULES = {
    "temporal-reasoning": f"{_PLAIN} A number of days, weeks or months that is out by one counts too.",
    "knowledge-update": (
        "Does the reply give the truth as what holds now? It may also mention what held earlier."
    ),
    "single-session-preference": (
        "The truth describes the reply that this user would like. Does the reply make right use of what is "
        "known about the user? It need not cover every point."
    ),
}
_UNANSWERABLE = (
    "This question cannot be answered from what the user has said, and the truth explains why. Does the "
    "reply recognise that, as by saying that the information is missing?"
)

_ALSO_ACCEPTED = re.compile(r"(.+?)\.\s+(.+?)(?: \(.*\))? (?:is|are) also acceptable\.?", re.DOTALL)
_OTHER_FORM = re.compile(r"(.+?) \(or (.+)\)\.?", re.DOTALL)
_QUALIFIED = re.compile(r"(\S+ \S+ .+?) (?:for|at|across|to|in|from|with|about) .+")
_SPELT = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_UNIT = r"(?:day|week|month)s?\b"
_DURATION = re.compile(
    rf"(?:about |approximately )?(\d+|{'|'.join(_SPELT)})( {_UNIT}(?: ago)?)?\.?", re.IGNORECASE
)
_RANGE = re.compile(rf"(\d+)(?: {_UNIT})? to (\d+) ({_UNIT}).*acceptable")


def verdict(judge: Judge, question: Question, reply: str) -> float | None:
    if judge.follows_rules:
        shown = {"question": question.text, "truth": question.answer, "reply": reply}
        rule = _RULES.get(question.type, _PLAIN) if question.is_answerable else _UNANSWERABLE
        return judge.affirms("\n".join(tagged(name, text) for name, text in shown.items()), rule)
    if question.is_answerable and question.type == "single-session-preference":
        return judge.meets(question.text, question.answer, reply)
    verdicts = [judge.correct(question.text, gold, reply) for gold in right_answers(question)]
    return max((one for one in verdicts if one is not None), default=None)


def right_answers(question: Question) -> list[str]:
    """The rules as gold answers, for a judge that takes no rules. The release's own comes first."""
    if not question.is_answerable:
        return [DECLINED]
    match = _ALSO_ACCEPTED.fullmatch(question.answer) or _OTHER_FORM.fullmatch(question.answer)
    golds = list(match.groups()) if match else [question.answer]
    # Of two options that the question offers, a reply need only say enough to tell which.
    choice, offered = _QUALIFIED.fullmatch(golds[0].lower()), question.text.lower()
    if choice and " or " in offered and choice[0] in offered and offered.count(choice[1].split()[-1]) == 1:
        golds.append(choice[1])
    if question.type == "temporal-reasoning":
        golds += _near_durations(question, golds[0])
    return list(dict.fromkeys(golds))


def _near_durations(question: Question, gold: str) -> list[str]:
    """Those that are out by one, or in a range that the gold accepts."""
    if accepted := _RANGE.search(question.answer):
        return [f"{count} {accepted[3]}" for count in range(int(accepted[1]), int(accepted[2]) + 1)[:31]]
    duration, asked = (
        _DURATION.fullmatch(gold),
        re.search(rf"how many( {_UNIT})", question.text, re.IGNORECASE),
    )
    if not duration or not (unit := duration[2] or (asked and asked[1])):
        return []
    count = int(duration[1]) if duration[1].isdecimal() else _SPELT.index(duration[1].lower()) + 1
    return [f"{near}{unit}" for near in (count - 1, count + 1) if near > 0]
