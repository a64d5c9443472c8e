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
_DURATION = re.compile(r"(\d+)( (?:day|week|month)s?\b.*)")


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
    if question.type == "temporal-reasoning" and (duration := _DURATION.fullmatch(golds[0])):
        count = int(duration[1])
        golds += [f"{near}{duration[2]}" for near in (count - 1, count + 1) if near > 0]
    return list(dict.fromkeys(golds))
