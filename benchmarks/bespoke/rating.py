"""The judge in one user's place: that user's rubric and rated responses, and then the new response."""

import re
from collections.abc import Sequence

from memsys import Judge, ask_each, tagged

from .release import Question
from .tables import Opinion, Response

CRITERIA = {
    "need_alignment": "how well it serves the need behind the query",
    "content_depth": "how well its detail and difficulty suit this user",
    "tone": "how well its manner suits this user",
    "explanation_style": "how well its structure and way of explaining suit this user",
}

_STATES = "Does the response state this claim, in any words, and not contradict it?"
_CITATION = re.compile(r"[ \t]*(?:\(?https?://[^\s)]+\)?|(?<![\w\]])\[\d+\](?:\[\d+\])*)")


def without_citations(response: str) -> str:
    """As in the released evaluator. Unlike it, this keeps line breaks, which are part of a style."""
    return _CITATION.sub("", response)


def material(question: Question, shots: Sequence[Response], response: str) -> str:
    return "\n".join(
        [
            "Rate the new response as this one user would, and as strictly. Their need matters most.",
            tagged("rubric", question.rubric),
            tagged("query", question.query),
            tagged("need", question.need),
            *(
                f"{tagged('response', shot.contents)}\n{tagged('user_ratings', listed(shot))}"
                for shot in shots
            ),
            tagged("new_response", without_citations(response)),
        ]
    )


def rate(judge: Judge, shown: str) -> dict[str, float | None]:
    questions = {
        name: f"Rate the new response for {_spoken(name)}: {gloss}." for name, gloss in CRITERIA.items()
    }
    return ask_each(judge.rate, shown, questions)


def feedback(judge: Judge, shown: str, ratings: dict[str, float | None]) -> dict[str, str]:
    """Written after the rating, and to explain it."""
    requests = {
        name: f"The user gives the new response {round(rating)} of 5 for {_spoken(name)}. "
        "Write their feedback on that, in one sentence and in their voice."
        for name, rating in ratings.items()
        if rating is not None
    }
    return {name: text for name, text in ask_each(judge.explain, shown, requests).items() if text}


def claim_recall(judge: Judge, claims: Sequence[str], response: str) -> float | None:
    """The judge sees only the response and one claim. No claims give 0, as in the released evaluator."""
    questions = {number: f"{tagged('claim', claim)}\n{_STATES}" for number, claim in enumerate(claims)}
    hits = ask_each(judge.affirms, tagged("response", without_citations(response)), questions).values()
    return None if None in hits else sum(filter(None, hits)) / max(1, len(hits))


def opinion(response: Response, criterion: str) -> Opinion:
    given: Opinion = getattr(response, criterion)
    return given


def listed(shot: Response) -> str:
    return "\n".join(f"{_spoken(c)}: {opinion(shot, c).score}. {opinion(shot, c).feedback}" for c in CRITERIA)


def _spoken(criterion: str) -> str:
    return criterion.replace("_", " ")
