from collections.abc import Sequence

from pydantic import PositiveInt

from memsys import Context, Hit, PairScorer, Retriever
from memsys.models import defaults


class Reranked:
    """Reranking, from parts that are already built."""

    def __init__(self, first: Retriever, scorer: PairScorer, depth: int) -> None:
        self._first = first
        self._scorer = scorer
        self._depth = depth
        self._texts: list[str] = []

    def index(self, texts: Sequence[str]) -> None:
        self._texts = list(texts)
        self._first.index(texts)

    def search(self, query: str, k: int) -> list[Hit]:
        hits = self._first.search(query, max(k, self._depth))
        head, tail = hits[: self._depth], hits[self._depth :]
        if not head:
            return []
        scores = self._scorer.relevance(query, [self._texts[hit.position] for hit in head]).tolist()
        rescored = [Hit(hit.position, score) for hit, score in zip(head, scores, strict=True)]
        rescored.sort(key=lambda hit: -hit.score)
        return [*rescored, *(Hit(hit.position, rescored[-1].score) for hit in tail)][:k]


class Rerank(Reranked):
    """A cross-encoder reorders the best `depth` hits of another retriever."""

    def __init__(
        self, context: Context, first: str = "hybrid", model: str = defaults.RERANKER, depth: PositiveInt = 20
    ) -> None:
        super().__init__(context.build("retriever", first), context.pair_scorer(model), depth)
