"""Families and precisions that need more than the usual."""

import json
import logging

import huggingface_hub
import pytest
import torch
import transformers
from helpers import FAMILIES, TINY_MODEL

from memsys import Context, InputError, Message
from memsys.environment import Environment
from memsys.models.engine import GenerateRequest, ScoreRequest
from memsys.models.local import attention
from memsys.models.local.engine import LocalEngine
from memsys.models.local.loading import load
from memsys.models.local.packed import Packed

SIZE = FAMILIES["llama"] | {"vocab_size": 49_152, "initializer_range": 0.3, "pad_token_id": 2}
SHORT, LONG = ((Message("user", text),) for text in ("Hi", "Name a colour. " * 20))
OPTIONS = ("Red", "It is rather blue", "Green tea")


def engine_of(name, dtype="float32"):
    return LocalEngine(name, Environment(device="cpu", dtype=dtype, cache=False).runtime)


@pytest.fixture
def saved(tmp_path, real_context):
    """Gives a random model's folder, with a real tokenizer."""

    def save(config, kind=transformers.AutoModelForCausalLM):
        torch.manual_seed(0)
        kind.from_config(config).save_pretrained(tmp_path)
        source = real_context.runtime.files(TINY_MODEL).folder
        transformers.AutoTokenizer.from_pretrained(source).save_pretrained(tmp_path)
        return str(tmp_path)

    return save


@torch.no_grad()
def assert_scores_are_plain(engine):
    scored = engine.score([ScoreRequest(messages, OPTIONS) for messages in (SHORT, LONG)])
    for messages, result in zip((SHORT, LONG), scored, strict=True):
        prompt = engine.chat.prompt(messages)
        for tokens, found in zip(map(engine.chat.tokens, OPTIONS), result.logprobs, strict=True):
            logits = engine.model(input_ids=torch.tensor([prompt + tokens])).logits[0, len(prompt) - 1 :]
            assert found == pytest.approx(
                float(logits.log_softmax(-1)[range(len(tokens)), tokens].sum()), abs=2e-3
            )


def test_a_longrope_models_results_do_not_depend_on_the_batch(saved):
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [8.0] * 4, "rope_theta": 1e4}
    config = transformers.Phi3Config(
        **SIZE, max_position_embeddings=1024, original_max_position_embeddings=64, rope_parameters=rope
    )
    engine = engine_of(saved(config))
    assert len(engine.chat.prompt(SHORT)) + 10 < 64 < len(engine.chat.prompt(LONG))
    assert_scores_are_plain(engine)
    requests = [GenerateRequest(SHORT, 6), GenerateRequest(SHORT, 50), GenerateRequest(LONG, 6)]
    assert engine.generate(requests) == [engine.generate([request])[0] for request in requests]


@pytest.mark.parametrize("family", ["mistral3", "qwen3_vl"])
def test_a_model_that_exists_only_with_its_parts_for_images_reads_text(saved, family):
    if family == "mistral3":
        vision = {
            "hidden_size": 16,
            "intermediate_size": 16,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
        }
        text, vision = (
            SIZE | {"model_type": "mistral", "sliding_window": None},
            vision | {"model_type": "pixtral"},
        )
    else:
        vision = {
            "hidden_size": 16,
            "intermediate_size": 16,
            "depth": 1,
            "num_heads": 2,
            "out_hidden_size": 32,
        }
        text = SIZE | {"rope_parameters": {"rope_type": "default", "mrope_section": [2, 1, 1]}}
    config = transformers.AutoConfig.for_model(family, text_config=text, vision_config=vision)
    engine = engine_of(saved(config, transformers.AutoModelForImageTextToText))
    assert_scores_are_plain(engine)
    assert engine.generate([GenerateRequest(SHORT, 3)])[0].completion_tokens == 3
    assert isinstance(engine.runner, Packed)


GEMMA_4 = {"vocab_size_per_layer_input": 49_152, "hidden_size_per_layer_input": 8, "global_head_dim": 16}
LINEAR = {
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
}


@pytest.mark.parametrize(
    ("family", "settings", "reason"),
    [
        ("gemma3_text", {"sliding_window": 16}, "sliding_attention"),
        (
            "qwen3_5_text",
            LINEAR | {"layer_types": ["linear_attention", "full_attention"]},
            "linear_attention",
        ),
        (
            "gemma4_text",
            GEMMA_4 | {"layer_types": ["sliding_attention", "full_attention"]},
            "sliding_attention",
        ),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}, "conv"),
    ],
)
def test_the_slow_path_says_so_and_reads_a_prompt_once(saved, caplog, family, settings, reason):
    engine, fed = engine_of(saved(transformers.AutoConfig.for_model(family, **SIZE | settings))), []
    with caplog.at_level(logging.WARNING, "memsys"):
        assert_scores_are_plain(engine)
    assert f"which is slower: it has layers of the kind {reason}" in caplog.text
    engine.model.get_input_embeddings().register_forward_pre_hook(
        lambda _, given: fed.extend(given[0].flatten())
    )
    engine.score([ScoreRequest(LONG, OPTIONS)])
    assert fed.count(engine.chat.tokens(" colour")[0]) == 20


def test_a_gpt_oss_reply_starts_in_the_final_channel_and_ends_with_it(saved):
    experts = {"num_local_experts": 2, "num_experts_per_tok": 1, "vocab_size": 49_216}
    folder = saved(transformers.GptOssConfig(**SIZE | experts))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(["<|start|>", "<|channel|>", "<|message|>", "<|end|>"], special_tokens=True)
    tokenizer.chat_template = (
        "{{ strftime_now('%Y-%m-%d') }}{% for m in messages %}"
        "<|start|>{{ m.role }}<|message|>{{ m.content }}<|end|>{% endfor %}<|start|>assistant"
    )
    tokenizer.save_pretrained(folder)
    engine = engine_of(folder)
    opening = "2025-01-01<|start|>user<|message|>Hi<|end|><|start|>assistant<|channel|>final<|message|>"
    assert engine.chat.render(SHORT) == opening
    assert_scores_are_plain(engine)
    script = iter(tokenizer.encode("Hello<|end|><|start|>assistant<|channel|>analysis"))
    engine.model.lm_head.register_forward_hook(
        lambda _, __, logits: logits.index_fill(-1, torch.tensor(next(script)), 1e4)
    )
    assert engine.generate([GenerateRequest(SHORT, 6)])[0].text == "Hello"


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"model_type": "unheard_of", "architectures": ["UnheardOfForCausalLM"]}, "family 'unheard_of'"),
        ({"model_type": "whisper", "is_encoder_decoder": True}, "family 'whisper'"),
        ({"model_type": "bert", "architectures": ["BertModel"]}, "not a language model"),
    ],
)
def test_a_model_that_cannot_run_is_refused_before_its_weights_are_fetched(
    monkeypatch, tmp_path, config, cause
):
    fetched = []

    def hub(*arguments, local_files_only, allow_patterns, **settings):
        if local_files_only:
            raise FileNotFoundError
        fetched.extend(allow_patterns)
        (tmp_path / "config.json").write_text(json.dumps(config))
        return str(tmp_path)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", hub)
    with pytest.raises(InputError, match=cause):
        Context("some/model").model.fetch()
    assert fetched == ["config.json"]


def test_a_checkpoint_that_may_fetch_kernels_is_named(random_model, caplog):
    runtime = Environment(device="cpu").runtime
    files = runtime.files(random_model())
    with caplog.at_level(logging.WARNING, "memsys"):
        load(files, {"model_type": "llama"}, runtime)
        assert not caplog.text
        load(files, {"model_type": "llama", "quantization_config": {"quant_method": "fp8"}}, runtime)
    assert "stored in fp8" in caplog.text


def test_a_wrong_step_of_decoding_fails_the_self_test(random_model, monkeypatch, caplog):
    scores = attention.Step._scores
    monkeypatch.setattr(attention.Step, "_scores", lambda *given: 2 * scores(*given))
    with caplog.at_level(logging.WARNING, "memsys"):
        assert not isinstance(engine_of(random_model()).runner, Packed)
    assert "does not give the results of a plain pass" in caplog.text


def test_in_bfloat16_a_real_model_is_packed_under_another_kernel_and_its_labels_do_not_tie(monkeypatch):
    engine = engine_of(TINY_MODEL, "bfloat16")
    plain = transformers.AttentionInterface()["sdpa"]

    def by_another_kernel(*given, **named):
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
            return plain(*given, **named)

    monkeypatch.setitem(transformers.AttentionInterface._global_mapping, "sdpa", by_another_kernel)
    assert isinstance(engine.runner, Packed)
    [scored] = engine.score([ScoreRequest((Message("user", "Rate tea from 1 to 5."),), tuple("12345"))])
    steps = [(logprob - scored.logprobs[0]) * 32 for logprob in scored.logprobs[1:]]
    assert max(abs(step - round(step)) for step in steps) > 0.05


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_step_in_half_precision_tells_large_scores_apart(dtype):
    torch.manual_seed(0)
    queries, keys = ((torch.randn(2, length, 64) + 6).to(dtype) for length in (4, 50))
    step = attention.Step([attention.Piece(0, 0, [1])], attention.Kernels(), torch.device("cpu"))
    exact = queries.float() @ keys.float().mT
    assert exact.min() > 1000
    torch.testing.assert_close(step._scores(queries, keys), exact, atol=0.05, rtol=0)
