"""The official metrics of retrieval."""

import math
from collections.abc import Collection, Iterable, Sequence

from memsys import Memory, Score

from .release import Question

_SESSION_DEPTHS, _TURN_DEPTHS = (5, 10), (5, 10, 50)


def retrieval_scores(question: Question, memories: Sequence[Memory]) -> list[Score]:
    """Only the user's turns count. They and their sessions rank by the first memory that cites them."""
    turns = {
        turn.id: turn for session in question.sessions for turn in session.turns() if turn.role == "user"
    }
    cited = [turns[key] for memory in memories for key in memory.evidence if key in turns]
    gold = [turn for turn in question.evidence if turn.role == "user"]
    return [
        *_scores("", (turn.session for turn in cited), {turn.session for turn in gold}, _SESSION_DEPTHS),
        *_scores("turn_", (turn.id for turn in cited), {turn.id for turn in gold}, _TURN_DEPTHS),
    ]


def retrieval_descriptions() -> dict[str, str]:
    described: dict[str, str] = {}
    for level, unit, depths in (("", "session", _SESSION_DEPTHS), ("turn_", "turn", _TURN_DEPTHS)):
        for k in depths:
            cited = f"the first {k} {unit}s that the recalled memories cite"
            described |= {
                f"{level}recall_all@{k}": f"The share of questions with every gold {unit} among {cited}.",
                f"{level}recall_any@{k}": f"The share of questions with some gold {unit} among {cited}.",
                f"{level}ndcg_any@{k}": f"NDCG of {cited}: 1 if the gold {unit}s come first.",
            }
    return described


def _scores(level: str, ranked: Iterable[str], gold: Collection[str], depths: Sequence[int]) -> list[Score]:
    ranks = [rank for rank, key in enumerate(dict.fromkeys(ranked), 1) if key in gold]
    scores = []
    for k in depths:
        found = [rank for rank in ranks if rank <= k]
        values = {
            "recall_all": float(len(found) == len(gold)),
            "recall_any": float(bool(found)),
            "ndcg_any": _dcg(found) / _dcg(range(1, min(k, len(gold)) + 1)),
        }
        scores += [Score(f"{level}{name}@{k}", value) for name, value in values.items()]
    return scores


def _dcg(ranks: Iterable[int]) -> float:
    """As the official scorer has it: ranks 1 and 2 weigh the same."""
    return sum(1 / math.log2(max(2, rank)) for rank in ranks)
