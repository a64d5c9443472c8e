"""Exact checks first. What they leave open, a logistic regression decides."""

import math
from collections.abc import Sequence

from memsys.context import Context
from memsys.io.text import sentences, terms
from memsys.judges.answers.assessment import Features, assess
from memsys.judges.judge import Judge
from memsys.models import defaults

# From scripts/fit-answer-judge, which prints these two lines. Raise `version` with them.
INTERCEPT = -0.68
WEIGHTS = Features(recall=4.99, entailment=1.16, contradiction=-2.13)

THRESHOLD = 0.6
"""Above a half, because most of the fitted verdicts are by judges that were told to be generous."""
_CLEAR_CONTRADICTION = 0.98
"""No share of words makes up for this: "hates spicy food" has most of "loves spicy food"."""

_RUBRIC_SHARE = 1 / 3  # Chosen on LongMemEval's dev part.
_RUBRIC_WORDS = "user would prefer responses suggestions"
_MOST_TERMS = 200  # A longer reply is pasted text, which would meet any rubric.


class AnswerJudge(Judge):
    """Whether a reply gives the gold answer, by exact checks and a small entailment model. For English."""

    version = 1

    def __init__(self, context: Context) -> None:
        super().__init__(None)
        self._entailment = context.pair_scorer(defaults.ENTAILMENT_MODEL)

    def correct(self, question: str, gold: str, answer: str) -> float:
        return float(accepts(assess(self._entailment, question, gold, answer)))

    def meets(self, question: str, rubric: str, answer: str) -> float:
        """By words alone. A rubric's first sentence says what is wanted, and later ones what is not."""
        wanted = set(terms("".join(sentences(rubric)[:1]))) - set(terms(f"{question} {_RUBRIC_WORDS}"))
        said = set(terms(answer))
        return float(len(said) <= _MOST_TERMS and len(wanted & said) >= max(1, _RUBRIC_SHARE * len(wanted)))


def accepts(found: bool | Features, intercept: float = INTERCEPT, weights: Sequence[float] = WEIGHTS) -> bool:
    if isinstance(found, bool):
        return found
    logit = intercept + sum(weight * feature for weight, feature in zip(weights, found, strict=True))
    return 1 / (1 + math.exp(-logit)) > THRESHOLD and found.contradiction < _CLEAR_CONTRADICTION
