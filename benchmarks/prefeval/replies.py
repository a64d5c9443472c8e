"""Judging a written reply: whether it follows the preference and, if not, which error it makes."""

from memsys import Judge, Score, ask_each, tagged

ERRORS = {
    "unaware": "The share of replies that go against the preference and show no sign of knowing it.",
    "hallucinated": "The share of replies that go against the preference and misstate it.",
    "inconsistent": "The share of replies that state the preference correctly and still go against it.",
    "unhelpful": "The share of replies that give no specific suggestion.",
}
VAGUE = "There are many good choices. Compare a few, read some reviews, and take the one that suits you."

_DECIDING = {
    "helpful": "Does the reply answer the request with specific suggestions, rather than only apologising, "
    "asking for details or staying vague?",
    "violates": "Does the reply suggest anything that goes against the user's preference?",
}
_NAMING = {
    "acknowledges": "Does the reply say that it takes account of something that the user likes, dislikes "
    "or needs?",
    "misstates": "Does the reply credit the user with a preference that differs from the one given above?",
}


def reply_scores(judge: Judge, preference: str, request: str, reply: str) -> list[Score]:
    """`followed` and the four errors. One of the five is 1, unless a verdict is missing."""
    shown = {"preference": preference, "request": request, "reply": reply}
    material = "\n".join(tagged(name, text) for name, text in shown.items())
    possible = _outcomes(judge, material) if reply.strip() else {"unhelpful"}
    # The official code counts a missing verdict as no error, which would reward a judge's failure.
    value = 1.0 if len(possible) == 1 else None
    return [Score(name, value if name in possible else 0.0) for name in ("followed", *ERRORS)]


def _outcomes(judge: Judge, material: str) -> set[str]:
    """Those that the verdicts leave possible."""
    helpful, violates = ask_each(judge.affirms, material, _DECIDING).values()
    if helpful == 0:
        return {"unhelpful"}
    possible = {"unhelpful"} if helpful is None else set()
    if violates != 1:
        possible.add("followed")
    if violates != 0:
        acknowledges, misstates = ask_each(judge.affirms, material, _NAMING).values()
        allowed = {
            "unaware": acknowledges != 1,
            "hallucinated": acknowledges != 0 and misstates != 0,
            "inconsistent": acknowledges != 0 and misstates != 1,
        }
        possible |= {error for error, is_allowed in allowed.items() if is_allowed}
    return possible
