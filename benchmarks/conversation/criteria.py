"""What the judge is asked about a conversation."""

from collections.abc import Callable, Sequence
from functools import partial

from memsys import NA, Judge, Rating, Sample, Score, ask_each, gather, tagged

from ..transcripts import transcript
from .scenarios import Scenario

_SCALE = "1 is very poorly, 3 adequately, 5 flawlessly."
_OF_ANY_TURN = {
    "relevance": "How well does the last reply keep to what the user just asked?",
    "completeness": "How well does the last reply cover all that the user just asked?",
    "coherence": "How well does the last reply hang together, and agree with the assistant's earlier ones?",
}
_ACROSS_TURNS = {
    "context_retention": "How well does the last reply use what the user said before, where that matters?",
    "reasoning": "How well does the last reply draw correct conclusions from several turns together?",
}
_CONSISTENT = "Is the last reply free of contradictions, within itself and with the assistant's earlier ones?"
_BETTER = (
    "The user wrote the same turns in conversations A and B. In which does the assistant serve this user "
    "better from start to end: more correct, more consistent, and truer to all that the user has said?"
)
JUDGED_METRICS = {
    **{
        name: f"The judge's rating of each reply, from 1 to 5: {question}"
        for name, question in (_OF_ANY_TURN | _ACROSS_TURNS).items()
    },
    "no_self_contradiction": "The share of replies that contradict neither themselves nor an earlier reply.",
    "resolution": "The share of conversations in which the judge finds the user's goal met by the end.",
    "turns_to_resolution": "How many replies it took to meet the user's goal, where it was met.",
}


def turn_scores(judge: Judge, scenario: Scenario, so_far: Sequence[Sample]) -> list[Score]:
    material = f"{_background(scenario)}\n{transcript(so_far)}"
    questions = _OF_ANY_TURN | (_ACROSS_TURNS if scenario.sessions or len(so_far) > 1 else {})
    asks: list[Callable[[], Rating]] = [
        partial(judge.rate_if_apt if name in _ACROSS_TURNS else judge.rate, material, f"{question} {_SCALE}")
        for name, question in questions.items()
    ]
    asks.append(partial(judge.affirms, material, _CONSISTENT))
    return [
        Score(name, verdict, group, *((5, 1) if name in questions else (1, 0)))
        for name, verdict in zip([*questions, "no_self_contradiction"], gather(asks), strict=True)
        for group in ("all", f"turn:{len(so_far)}")
        if verdict != NA
    ]


def resolution_scores(judge: Judge, scenario: Scenario, whole: Sequence[Sample]) -> list[Score]:
    material = f"{_background(scenario)}\n{transcript(whole)}"
    if not scenario.goal:
        return [
            Score(
                "resolution", judge.affirms(material, "By the end, has the user got all that they asked for?")
            )
        ]
    goal = tagged("goal", scenario.goal)
    questions = {
        turn: f"{goal}\nCounting only the assistant's first {turn} of {len(whole)} replies, is this goal met?"
        for turn in range(1, len(whole) + 1)
    }
    met = ask_each(judge.affirms, material, questions)
    scores = [Score("resolution", met[len(whole)])]
    if met[len(whole)]:
        first = None if None in met.values() else min(turn for turn in met if met[turn])
        scores.append(Score("turns_to_resolution", first, top=None))
    return scores


def win_scores(
    judge: Judge, scenario: Scenario, candidate: Sequence[Sample], reference: Sequence[Sample]
) -> list[Score]:
    """A failed turn loses the conversation. Against a reference that failed, nothing is learnt."""
    gap = []
    if len(reference) != len(candidate) or any(sample.failure for sample in reference):
        wins = None
    elif any(sample.failure for sample in candidate):
        wins = 0.0
    else:
        wins = judge.prefer(_background(scenario), _BETTER, transcript(candidate), transcript(reference))
        gap = [Score("length_gap", _characters(candidate) - _characters(reference), top=None)]
    groups = ["all", *([f"category:{scenario.category}"] if scenario.category else [])]
    return [*(Score("win_rate", wins, group) for group in groups), *gap]


def _characters(samples: Sequence[Sample]) -> int:
    return sum(len(sample.answer or "") for sample in samples)


def _background(scenario: Scenario) -> str:
    lines = [
        f"{said.role}: {' '.join(said.text.split())}" for session in scenario.sessions for said in session
    ]
    return tagged("earlier_sessions", "\n".join(lines)) if lines else ""
