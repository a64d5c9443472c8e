"""Metrics of a ranked list of memories."""

from collections.abc import Collection, Iterable, Sequence

from memsys import Memory, Score


def rank_scores(relevant: Iterable[bool], cutoffs: Sequence[int], group: str = "all") -> list[Score]:
    """Recall at each cutoff and the reciprocal rank, all of the first relevant item."""
    rank = next((rank for rank, hit in enumerate(relevant, 1) if hit), float("inf"))
    return [*(Score(f"recall@{k}", float(rank <= k), group) for k in cutoffs), Score("mrr", 1 / rank, group)]


def rank_descriptions(
    cutoffs: Sequence[int], wanted: str, ranked: str = "memories recalled"
) -> dict[str, str]:
    """Of the metrics of `rank_scores`."""
    recalls = {
        f"recall@{k}": f"The share of queries for which {wanted} is "
        + (f"among the first {k} {ranked}." if k > 1 else f"the first of the {ranked}.")
        for k in cutoffs
    }
    return recalls | {"mrr": f"Mean reciprocal rank: 1 if {wanted} comes first, 1/2 if second, and so on."}


def evidence_share(memories: Sequence[Memory], gold: Collection[str], k: int) -> float:
    """The share of the gold turns that are among the first `k` distinct turns cited."""
    cited = list(dict.fromkeys(turn for memory in memories for turn in memory.evidence))
    return len(set(cited[:k]) & set(gold)) / len(set(gold))


def evidence_scores(memories: Sequence[Memory], gold: Collection[str], k: int) -> list[Score]:
    """Whether that share is any or all of them, and the share."""
    share = evidence_share(memories, gold, k)
    values = {"any": float(share > 0), "all": float(share == 1), "share": share}
    return [Score(f"evidence_{name}@{k}", value) for name, value in values.items()]


def evidence_descriptions(k: int) -> dict[str, str]:
    cited = f"{f'among the first {k} turns' if k > 1 else 'the first turn'} that the recalled memories cite"
    return {
        f"evidence_any@{k}": f"The share of queries for which at least one gold turn is {cited}.",
        f"evidence_all@{k}": f"The share of queries for which every gold turn is {cited}.",
        f"evidence_share@{k}": f"The share of a query's gold turns that are {cited}.",
    }
