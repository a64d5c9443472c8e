"""The exact checks, which settle most replies, and the features by which the rest are weighed."""

import re
from typing import NamedTuple

from memsys.judges.answers import candidates, stance
from memsys.judges.answers.conclusion import conclusion, sentences
from memsys.judges.answers.facts import Facts, differ_in_mark
from memsys.judges.answers.normalise import normalise
from memsys.models.encoders import PairScorer

_SHORT_GOLD = 2
"""With no more words than this beside a number or a date, that number or date is the answer."""
_SPARE_FACTS, _SPARE_PER_FACT = 40, 5
"""A conclusion with more facts than this beside the gold's is pasted text."""
_MOST_CHARACTERS = 400
"""Of a text that the entailment model reads, whose cost grows with the length."""
_ECHO = re.compile(
    r"(?:i|you|s?he|it|we|they) (?:do|does|did|is|are|am|was|were|has|have|would|will|can)(?: not)?\W*$"
)


class Features(NamedTuple):
    recall: float
    """The share of the gold's facts, less the question's, that the reply affirms."""
    entailment: float
    contradiction: float


def assess(model: PairScorer, question: str, gold: str, reply: str) -> bool | Features:
    """The verdict if exact checks settle it. Only otherwise is the entailment model needed."""
    answer = conclusion(question, reply)
    asked, truth, said = normalise(question), normalise(gold), normalise(answer)
    if truth.strip(" .") == normalise(reply).strip(" ."):
        return bool(truth)
    if not said or not truth:
        return False
    if (polarity := stance.yes_or_no(truth)) is not None:
        return _polarity(model, question, answer) is polarity
    if stance.abstains(truth):
        return stance.abstains(said) and not stance.guesses(normalise(reply))
    if stance.abstains(said):
        return False
    if isinstance(recall := _recall(asked, truth, said), bool):
        return recall
    return Features(
        recall, *_inference(model, f"{question} {answer[:_MOST_CHARACTERS]}", f"{question} {gold}")
    )


def _recall(question: str, gold: str, reply: str) -> bool | float:
    """Of normalised texts. A verdict, or else the share of the gold's facts that the reply affirms."""
    gold = gold.partition(";")[0]  # What follows is the reason.
    asked, mentioned = Facts.of(question), Facts.of(reply)
    if stance.asks_about_present(question) and stance.without_past(gold) == gold:
        reply = stance.without_past(reply)
    if not stance.denies(gold) and not stance.denies(question):
        reply = stance.affirmed(reply)
    elif stance.denies(gold) and not stance.denies(reply):
        gold = stance.affirmed(gold)  # To repeat what the gold denies earns nothing.
        if not Facts.of(gold) - asked:
            return 0.0
    truth, given = Facts.of(gold), Facts.of(reply)
    if not truth:  # Only stop words or signs, such as "both".
        return bool(re.search(rf"(?<!\w){re.escape(gold.strip(' .'))}(?!\w)", reply)) and not given - asked
    is_choice = not truth - asked  # The question offers the gold as one of its options.
    wanted = truth if is_choice else truth - asked
    missing, extra = wanted.missing_from(given), given - asked - truth
    key = candidates.distinctive(reply, wanted)
    if (
        (is_choice and (missing or candidates.takes_other_option(question, reply, truth)))
        or (not wanted.missing_from(mentioned) and not wanted.meets(given))  # It denies the gold.
        or _fails_on_figures(wanted, missing, extra)
        or differ_in_mark(gold, reply)
        or candidates.gives_a_range(reply, gold, wanted)
        or len(extra) > _SPARE_FACTS + _SPARE_PER_FACT * len(wanted)
        or candidates.misses_most_items(gold, given, asked)
        or candidates.names_too_many(reply, gold, key, asked)
        or (" or " not in gold and candidates.hedges(reply, key, truth if is_choice else asked))
    ):
        return False
    return 1 - len(missing) / len(wanted) if missing else True


def _fails_on_figures(wanted: Facts, missing: Facts, extra: Facts) -> bool:
    """The date or number that was asked for is absent, is replaced by another, or is one of a bare range."""
    return bool(
        ((missing.dates or missing.numbers) and len(wanted.words) <= _SHORT_GOLD)
        or (missing.dates and extra.dates)
        or (missing.numbers and extra.numbers)
        or (wanted.numbers and extra.numbers and not wanted.words and not extra.words)
    )


def _polarity(model: PairScorer, question: str, answer: str) -> bool | None:
    """Yes or no, in those words or by restating the question. None if the answer does neither."""
    whole = stance.without_lead_in(normalise(answer))
    if stance.says_yes_and_no(whole) or stance.only_lacks_information(whole):
        return None
    if (stated := stance.yes_or_no(whole)) is not None:
        return stated
    first = sentences(answer)[0]
    said, asked = normalise(first), Facts.of(normalise(question))
    if _ECHO.match(said):
        return not stance.denies(said)
    missing = asked.missing_from(Facts.of(said))
    if stance.abstains(said) or "?" in said or 2 * len(missing) > len(asked):
        return None
    # "She has a dog, not a cat" denies nothing that was asked.
    if stance.denies(said) and asked.missing_from(Facts.of(stance.affirmed(said))) != missing:
        return False
    claim = question.partition(" ")[2].rstrip("? ")  # "Is Ana at home?" becomes "Ana at home".
    return _inference(model, first[:_MOST_CHARACTERS], claim)[1] < 0.5


def _inference(model: PairScorer, premise: str, hypothesis: str) -> tuple[float, float]:
    pair = [(premise, hypothesis)]
    [entails], [contradicts] = (model.probabilities(pair, label) for label in ("entailment", "contradiction"))
    return float(entails), float(contradicts)
