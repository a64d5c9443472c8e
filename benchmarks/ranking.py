"""Metrics of a ranked list of memories."""

from collections.abc import Collection, Iterable, Sequence

from memsys import Memory, Score


def rank_scores(relevant: Iterable[bool], cutoffs: Sequence[int], group: str = "all") -> list[Score]:
    """Recall at each cutoff and the reciprocal rank, all of the first relevant item."""
    rank = next((rank for rank, hit in enumerate(relevant, 1) if hit), float("inf"))
    return [*(Score(f"recall@{k}", float(rank <= k), group) for k in cutoffs), Score("mrr", 1 / rank, group)]


def evidence_share(memories: Sequence[Memory], gold: Collection[str], k: int) -> float:
    """The share of the gold turns that are among the first `k` distinct turns cited."""
    cited = list(dict.fromkeys(turn for memory in memories for turn in memory.evidence))
    return len(set(cited[:k]) & set(gold)) / len(set(gold))


def evidence_scores(memories: Sequence[Memory], gold: Collection[str], k: int) -> list[Score]:
    """Whether that share is any or all of them, and the share."""
    share = evidence_share(memories, gold, k)
    values = {"any": float(share > 0), "all": float(share == 1), "share": share}
    return [Score(f"evidence_{name}@{k}", value) for name, value in values.items()]
