from functools import partial

import numpy as np
import pytest
import torch
from helpers import MINILM, scripted

from memsys import Context, InputError
from memsys.models import defaults, hardware, int8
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
    with pytest.raises(InputError, match="not an entailment model"):
        scripted().pair_scorer(defaults.RERANKER).probabilities([("a", "b")], "entailment")


TEXTS = ["I keep bees on the roof.", "Honey from my own hives", "The train leaves at nine."]
needs_int8 = pytest.mark.skipif(not hardware.instructions(), reason="int8 is the default only with AVX2")


@pytest.mark.parametrize("dtype", ["bfloat16", pytest.param("int8", marks=needs_int8)])
def test_search_is_rounded_but_what_meets_a_threshold_is_not(dtype):
    exact, rounded = (Context(device="cpu", dtype=one) for one in ("float32", dtype))
    wanted, found = (context.embedder(MINILM).passages(TEXTS) for context in (exact, rounded))
    assert 0.99 < (wanted * found).sum(axis=1).min() < 0.999999
    wanted, found = (context.embedder(MINILM).similarity(TEXTS, TEXTS) for context in (exact, rounded))
    assert (wanted == found).all()

    pairs = [(TEXTS[0], text) for text in TEXTS]
    wanted, found = (context.pair_scorer(defaults.RERANKER).logits(pairs) for context in (exact, rounded))
    assert 0 < np.abs(wanted - found).max() < 0.5
    wanted, found = (one.pair_scorer(defaults.ENTAILMENT_MODEL) for one in (exact, rounded))
    assert (wanted.probabilities(pairs, "entailment") == found.probabilities(pairs, "entailment")).all()


def test_in_int8_a_token_is_not_rounded_by_the_range_of_its_neighbours():
    torch.manual_seed(0)
    layer, rows = torch.nn.Linear(64, 32), torch.randn(2, 64) * torch.tensor([[1], [1000]])
    wanted = layer(rows[:1])
    int8.quantise(layer)
    torch.testing.assert_close(layer(rows)[:1], layer(rows[:1]))
    torch.testing.assert_close(layer(rows)[:1], wanted, atol=0.05, rtol=0)


@needs_int8
def test_an_encoder_that_rounding_spoils_runs_in_float32(monkeypatch, caplog):
    monkeypatch.setattr(int8._Int8Linear, "forward", lambda layer, rows: rows @ layer.weight.T.float())
    wanted, found = (Context(device="cpu", dtype=one).embedder(MINILM) for one in ("float32", "int8"))
    assert found.passages(TEXTS) == pytest.approx(wanted.passages(TEXTS), abs=1e-6)
    assert "too inexact in int8" in caplog.text


def test_a_batch_is_limited_by_tokens_and_not_by_texts(monkeypatch):
    embedder = Context(device="cpu", cache=False).embedder(MINILM)
    calls = spy_on(embedder, monkeypatch)
    embedder.passages([*map(str, range(100)), *(f"{n} " + "word " * 200 for n in range(4))])
    assert sorted(map(len, calls)) == [1, 3, 100]
