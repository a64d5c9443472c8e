from functools import partial

import numpy as np
import pytest
from helpers import MINILM, scripted

from memsys import Context, InputError
from memsys.models import defaults
from memsys.runtime import usage
from memsys.runtime.scheduler import gather


def spy_on(embedder, monkeypatch):
    calls = []
    encode = embedder.model.encode
    monkeypatch.setattr(
        embedder.model, "encode", lambda texts, **kw: calls.append(texts) or encode(texts, **kw)
    )
    return calls


def test_a_text_is_embedded_once_however_many_pools_hold_it(monkeypatch):
    context = Context(cache=False)
    calls = spy_on(context.embedder(MINILM), monkeypatch)

    def search(pool):
        retriever = context.build("retriever", f"dense:embedder={MINILM}")
        retriever.index(pool)
        retriever.search("tea", 1)

    gather([partial(search, ["a", "b", "a"]), partial(search, ["b", "c"])])
    search(["c", "tea", "a"])
    assert calls == [["tea"], ["a", "b", "c"]]


def test_a_later_run_takes_vectors_from_disk_without_loading_the_model():
    first = Context().embedder(MINILM).passages(["tea"])
    later = Context().embedder(MINILM)
    assert (later.passages(["tea"]) == first).all()
    assert "model" not in vars(later)


def test_e5_gets_its_prefixes(monkeypatch):
    embedder = Context(cache=False).embedder("intfloat/e5-small-v2")
    calls = spy_on(embedder, monkeypatch)
    embedder.queries(["tea"])
    embedder.passages(["tea"])
    assert calls == [["query: tea"], ["passage: tea"]]


def test_a_folder_brings_the_prefixes_that_it_declares(tmp_path):
    (tmp_path / "config_sentence_transformers.json").write_text(
        '{"prompts": {"query": "Q ", "document": "D "}}'
    )
    assert Context().embedder(str(tmp_path)).prefixes == ("Q ", "D ")


def test_the_end_of_a_long_text_is_not_cut_off():
    filler = "The meeting went on and on. " * 45
    vectors = (
        scripted().embedder(MINILM).passages([filler + "Cello music. " * 30, filler + "Fried fish. " * 30])
    )
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)
    assert vectors[0] @ vectors[1] < 0.99


def test_a_pair_that_is_cut_is_counted():
    with usage.metering(usage.Usage()) as spent:
        scripted().pair_scorer(defaults.RERANKER).logits([("tea", "word " * 600), ("tea", "word " * 200)])
    assert spent.counts == {"pair_cut_at_window": 1}


def test_a_reranker_is_refused_as_an_entailment_model():
    with pytest.raises(InputError, match="no entailment model"):
        scripted().pair_scorer(defaults.RERANKER).probabilities([("a", "b")], "entailment")
