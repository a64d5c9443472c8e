"""The ranking that retrieval scores is the one whose start the reader gets."""

import random

import pytest
from helpers import session
from speeds.standins import random_vectors

from memsys import Context, Memory
from memsys.models.encoders import Embedder, PairScorer

WORDS = [f"word{number}" for number in range(60)]


@pytest.mark.parametrize("size", [300, 2500])
@pytest.mark.parametrize("retriever", ["bm25", "dense", "hybrid", "rerank"])
@pytest.mark.parametrize("name", ["embedding", "structured"])
def test_a_smaller_budget_gets_the_start_of_the_same_ranking(name, retriever, size, monkeypatch):
    monkeypatch.setattr(Embedder, "_encode", random_vectors)
    monkeypatch.setattr(PairScorer, "_encode", lambda _, pairs: [[len(set(text))] for _, text in pairs])
    draw = random.Random(0)
    texts = [" ".join(draw.sample(WORDS, draw.randint(3, 9))) for _ in range(size)]
    backend = Context(cache=False, device="cpu").build("backend", f"{name}:retriever={retriever}")
    if name == "embedding":
        backend.observe(session(*texts))
    else:
        backend.load([Memory(str(number), text) for number, text in enumerate(texts)])
    for query in (" ".join(draw.sample(WORDS, 3)) for _ in range(5)):
        whole = backend.recall(query, 1_000_000)
        assert len({memory.id for memory in whole}) == len(whole) == size
        for budget in (1, 10, 80, 512, 1500):
            assert backend.recall(query, budget) == whole[:budget]
