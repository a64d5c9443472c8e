"""What a GPU would run, on the `meta` device: nothing is computed, but devices and counts are real."""

import itertools
import logging

import pytest
import torch
import transformers
from devices import AsIfGpu, Scarce
from helpers import MINILM
from memsys.extractors.trained.lora import Example, TrainableLora

from memsys import Message
from memsys.environment import Environment
from memsys.models import defaults
from memsys.models.engine import Completion, GenerateRequest, Likelihoods, ScoreRequest
from memsys.models.local import attention, self_test
from memsys.models.local.attention import Kernels
from memsys.models.local.batch_limit import kv_bytes
from memsys.models.local.engine import LocalEngine
from memsys.models.local.packed import GPU_CHUNKS, ChunkSizes, Packed
from memsys.models.local.padded import Padded
from memsys.models.output import object_schema
from memsys.training.card import Pinned

CUDA = Kernels(flash=True, wide_products=True)
QWEN3_4B = {
    "hidden_size": 2560,
    "intermediate_size": 9728,
    "num_hidden_layers": 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "vocab_size": 151_936,
    "max_position_embeddings": 262_144,
    "tie_word_embeddings": True,
}
SCHEMA = object_schema(fact={"type": "string"})
each_kernel = pytest.mark.parametrize("kernels", [CUDA, Kernels()], ids=["flash", "masked"])


@pytest.fixture(scope="module")
def folder(random_model):
    return random_model("qwen3")


@pytest.fixture
def on_meta(folder):
    """An engine with a model of Qwen3-4B's shape."""

    def make(kernels=CUDA, **changes):
        engine = LocalEngine(folder, Environment(device="cpu", batch_size=64, cache=False).runtime)
        with torch.device("meta"):
            config = transformers.Qwen3Config(**QWEN3_4B | changes)
            engine.model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
        engine.window, engine._chunks = config.max_position_embeddings, GPU_CHUNKS
        engine.runner = Packed(engine.model, GPU_CHUNKS, kernels) if kernels else Padded(engine.model, True)
        return engine

    return make


def asked(count, words=3):
    return [(Message("user", f"{number} " + "word " * words),) for number in range(10, 10 + count)]


def counted(work):
    with AsIfGpu() as mode:
        results = work()
    assert all(isinstance(result, Completion | Likelihoods) for result in results)
    return mode


def test_a_planted_mistake_of_device_is_caught(on_meta, monkeypatch):
    engine, arange = on_meta(num_hidden_layers=1), torch.arange
    monkeypatch.setattr(torch, "arange", lambda *given, device=None, **named: arange(*given, **named))
    with pytest.raises((AssertionError, RuntimeError), match=r"(?i)cpu"):
        counted(lambda: engine.generate([GenerateRequest(asked(1)[0], 2)]))


@each_kernel
def test_prefill_takes_as_many_operators_for_many_sequences_as_for_few(on_meta, kernels):
    def prefill(count):
        batch = on_meta(kernels).runner.batch((), None, count, 32)
        with AsIfGpu() as mode, torch.no_grad():
            batch.join([[number, *range(20)] for number in range(count)])
        return mode.operators

    few, many = prefill(2), prefill(64)
    assert few == many
    assert many["_varlen_attn"] == 36 * kernels.flash


@each_kernel
def test_scoring_takes_no_more_operators_for_more_prompts(on_meta, kernels):
    def operators(count):
        engine = on_meta(kernels, num_hidden_layers=2)
        requests = [ScoreRequest(messages, ("Yes", "No")) for messages in asked(count)]
        return counted(lambda: engine.score(requests)).operators

    assert operators(20) == operators(64)


@each_kernel
def test_a_step_reads_once_and_neither_copies_keys_nor_uploads_a_whole_mask(on_meta, kernels):
    engine = on_meta(kernels, num_hidden_layers=2, vocab_size=49_152)
    kinds = zip(asked(8), itertools.cycle([(None, 0), (None, 1.0), (SCHEMA, 0), (SCHEMA, 1.0)]))
    requests = [GenerateRequest(messages, 5, *kind) for messages, kind in kinds]
    with AsIfGpu() as mode:
        engine.generate(requests)
    assert mode.reads == 5

    with torch.no_grad():
        batch = engine.runner.batch([5] * 1000, None, 8, 1000)
        batch.join([[number] * 900 for number in range(8)])
        with AsIfGpu() as mode:
            batch.step([[7]] * 8)
    assert mode.reads == 0
    assert 0 < mode.largest_float32_copy < 900 * 8 * 128  # The keys of one sequence.


def test_a_schemas_masks_go_to_the_device_packed(on_meta, monkeypatch):
    engine, tensor, sizes = on_meta(num_hidden_layers=1), torch.tensor, []

    def noting(*given, **named):
        sizes.append((made := tensor(*given, **named)).nbytes)
        return made

    monkeypatch.setattr(torch, "tensor", noting)
    with AsIfGpu() as mode:
        engine.generate([GenerateRequest(messages, 2, SCHEMA) for messages in asked(64)])
    assert max(mode.largest_upload, *sizes) == 64 * 151_936 // 8


def test_the_padded_path_keeps_to_its_device(on_meta):
    engine = on_meta(None, num_hidden_layers=2)
    counted(lambda: engine.score([ScoreRequest(m, ("Yes", "Not at all")) for m in asked(3)]))
    counted(lambda: engine.generate([GenerateRequest(m, 2 + n, None, n) for n, m in enumerate(asked(3))]))


def test_a_training_step_keeps_to_its_device(on_meta, tmp_path):
    examples = [Example([5, 6, 7], [8, 9]), Example([5], [8, 9, 10])]
    model = on_meta(num_hidden_layers=2).model
    trainable = TrainableLora(model, Pinned(name="m", revision=""), examples, 4, True, tmp_path).train()
    tuned = [weight for weight in trainable.parameters() if weight.requires_grad]
    with AsIfGpu():
        trainable([0, 1]).backward()
        torch.optim.AdamW(tuned).step()
    assert tuned
    assert all(weight.grad.is_meta for weight in tuned)


def test_the_encoders_keep_to_their_device():
    environment = Environment(device="cpu", cache=False)
    embedder, reranker = environment.embedder(MINILM), environment.pair_scorer(defaults.RERANKER)
    for encoder in (embedder, reranker):
        encoder.model.to("meta", torch.bfloat16)
    with AsIfGpu() as mode:
        assert embedder.passages(["tea", "a pot of green tea"]).shape == (2, 384)
        assert reranker.logits([("tea", "a pot"), ("tea", "a cup")]).shape == (2, 1)
    assert mode.reads


@each_kernel
def test_a_long_prompt_peaks_near_its_kv_cache_also_after_another(on_meta, kernels, monkeypatch):
    engine = on_meta(kernels)
    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", fused_attention)
    first, second = ((Message("user", f"{opening} " + "word " * 8100),) for opening in ("Read", "See"))
    with Scarce() as memory, AsIfGpu():
        [scored] = engine.score([ScoreRequest(first, ("Yes", "Not at all"))])
        engine.generate([GenerateRequest(second, 1)])
    kv_cache = scored.prompt_tokens * kv_bytes(engine.model)
    assert kv_cache < memory.peak < 1.3 * kv_cache


def fused_attention(query, key, value, mask, scale):
    """Takes the memory that a GPU's or a CPU's kernel does. The one for `meta` holds all the scores."""
    return torch.empty_like(query) + mask.to(query.dtype).sum()


def flash_by_its_definition(query, key, value, of_queries, of_keys, *longest, scale, window_size, enable_gqa):
    """Causal, and aligned with the last key."""
    assert (window_size, longest) == ((-1, 0), (of_queries.diff().max(), of_keys.diff().max()))
    outputs = []
    for queries, keys in zip(itertools.pairwise(of_queries), itertools.pairwise(of_keys), strict=True):
        q, k, v = (
            one[slice(*span)].transpose(0, 1) for one, span in [(query, queries), (key, keys), (value, keys)]
        )
        mask = torch.ones(q.shape[1], k.shape[1], dtype=torch.bool).tril(k.shape[1] - q.shape[1])
        attended = torch.nn.functional.scaled_dot_product_attention(
            q, k, v, mask, scale=scale, enable_gqa=enable_gqa
        )
        outputs.append(attended.transpose(0, 1))
    return torch.cat(outputs)


def refusing(*given, **named):
    raise RuntimeError("FlashAttention only supports Ampere GPUs or newer.")


def misaligned(query, key, value, *given, **named):
    return flash_by_its_definition(query, key.flip(0), value, *given, **named)


@pytest.mark.parametrize("flash", [flash_by_its_definition, refusing, misaligned])
def test_flash_attention_is_used_only_if_it_agrees_with_a_plain_pass(folder, monkeypatch, caplog, flash):
    def results():
        engine = LocalEngine(folder, Environment(device="cpu", cache=False).runtime)
        engine._chunks = ChunkSizes(2, 16, 16)
        scored = engine.score([ScoreRequest(m, ("Yes", "Not at all", "Not now")) for m in asked(3, 20)])
        written = engine.generate([GenerateRequest(messages, 3) for messages in asked(3, 20)])
        return engine.runner.kernels, [one for result in scored for one in result.logprobs], written

    _, scores, texts = results()
    monkeypatch.setattr(attention.varlen, "varlen_attn", flash)
    monkeypatch.setattr(self_test, "_kernels", lambda model: [Kernels(flash=True), Kernels()])
    with caplog.at_level(logging.WARNING, "memsys"):
        is_right = flash is flash_by_its_definition
        assert results() == (Kernels(flash=is_right), pytest.approx(scores, abs=1e-3), texts)
    assert ("flash attention failed its check" in caplog.text) != is_right
