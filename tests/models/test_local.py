"""The engine against plain transformers, on a real model and on small random ones of other families."""

import json

import pytest
import torch
import transformers
from helpers import FAMILIES, MINILM, TINY_MODEL
from hypothesis import given, settings
from hypothesis import strategies as st
from peft import LoraConfig, PeftModel, get_peft_model

from memsys import Context, Failure, InputError, Message
from memsys.models.batching import Continued
from memsys.models.engine import GenerateRequest, ScoreRequest
from memsys.models.int8 import quantise
from memsys.models.local.attention import Kernels
from memsys.models.local.packed import ChunkSizes, Packed
from memsys.models.output import object_schema

SYSTEM = Message("system", "Answer briefly and truthfully. " * 12)
QUESTIONS = ["Hi", "What is the capital of France?", "Name a colour. " * 6, "Hi", "你好", "Count to three."]
OPTIONS = ("Paris", "It is a rather long answer, this one.", "红色")
SCORES = [ScoreRequest((SYSTEM, Message("user", q)), OPTIONS[: i % 3 + 1]) for i, q in enumerate(QUESTIONS)]
GENERATIONS = [GenerateRequest((SYSTEM, Message("user", q)), 4 + i) for i, q in enumerate(QUESTIONS)]


def engine_of(name, **settings):
    return Context(name, cache=False, **{"device": "cpu"} | settings).model.engine.local


def plain_model(engine):
    return transformers.AutoModelForCausalLM.from_pretrained(engine._files.folder, dtype=torch.float32).eval()


@torch.no_grad()
def plain_scores(engine, model, request):
    prompt = engine.chat.prompt(request.messages)
    scores = []
    for tokens in map(engine.chat.tokens, request.continuations):
        logprobs = model(torch.tensor([prompt + tokens])).logits[0, len(prompt) - 1 :].log_softmax(-1)
        scores.append(sum(logprobs[i, token].item() for i, token in enumerate(tokens)))
    return scores


def assert_like_plain(engine):
    model = plain_model(engine)
    expected = [plain_scores(engine, model, request) for request in SCORES]
    # Together; then alone, from the prefix that the first call left behind.
    for results in (engine.score(SCORES), [engine.score([request])[0] for request in SCORES]):
        for scored, plain in zip(results, expected, strict=True):
            assert scored.logprobs == pytest.approx(plain, abs=1e-3)
    for request, completion in zip(GENERATIONS, engine.generate(GENERATIONS), strict=True):
        prompt = torch.tensor([engine.chat.prompt(request.messages)])
        output = model.generate(
            prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=request.max_tokens, do_sample=False
        )
        plain = engine._tokenizer.decode(output[0, prompt.shape[1] :], skip_special_tokens=True)
        assert completion.text == plain


def test_batched_and_shared_results_equal_a_plain_pass_on_a_real_model(real_context):
    engine = real_context.model.engine.local
    assert engine.model.dtype == torch.float32  # The checkpoint is stored in bfloat16.
    assert_like_plain(engine)


@pytest.mark.parametrize("family", FAMILIES)
def test_batched_results_equal_a_plain_pass_in_other_families(random_model, family):
    engine = engine_of(random_model(family))
    assert isinstance(engine.runner, Packed) == (family in ("llama", "qwen3", "gpt2"))
    assert_like_plain(engine)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu(random_model):
    assert_like_plain(engine_of(random_model(), device="cuda", dtype="float32"))


def test_a_long_output_equals_a_plain_one(random_model):
    engine = engine_of(random_model())
    request = GenerateRequest((Message("user", "Go on"),), 300)
    prompt = torch.tensor([engine.chat.prompt(request.messages)])
    output = plain_model(engine).generate(prompt, max_new_tokens=300, do_sample=False)[0, prompt.shape[1] :]
    [completion] = engine.generate([request])
    assert (completion.completion_tokens, completion.finished) == (300, False)
    assert completion.text == engine._tokenizer.decode(output, skip_special_tokens=True)


def test_a_shared_prefix_is_computed_once_also_across_calls(random_model, fed):
    engine = engine_of(random_model())
    engine.score(SCORES[:3])
    engine.score(SCORES[3:])
    engine.generate(GENERATIONS)
    [marker] = engine.chat.tokens(" briefly")
    assert sum(tokens.count(marker) for tokens in fed) == 12


def test_scoring_reads_no_padding_and_nothing_twice(random_model, fed):
    engine = engine_of(random_model())
    assert isinstance(engine.runner, Packed)
    fed.clear()
    options = ("You like green tea a lot", "You like green beans", "No")
    requests = [ScoreRequest((Message("user", text),), options) for text in ("Hi", "Well, hello there")]
    engine.score(requests)
    texts = [engine.chat.prompt(r.messages) + engine.chat.tokens(o)[:-1] for r in requests for o in options]
    openings = {tuple(text[: end + 1]) for text in texts for end in range(len(text))}
    assert sum(map(len, fed)) == len(openings)


def test_any_texts_score_as_they_do_alone_however_passes_cut_them(random_model):
    engine = engine_of(random_model())
    plain, tokens = plain_model(engine), st.lists(st.integers(5, 7), max_size=7)

    @settings(max_examples=25, deadline=None)
    @given(tokens, st.lists(st.builds(Continued, tokens.filter(bool), tokens), min_size=1, max_size=5))
    def check(prefix, texts):
        for text, logprob in zip(texts, packed.logprobs(prefix, None, texts), strict=True):
            whole = [*prefix, *text.prompt, *text.continuation]
            logprobs = plain(torch.tensor([whole])).logits[0].log_softmax(-1)
            places = range(len(whole) - len(text.continuation), len(whole))
            assert logprob == pytest.approx(sum(float(logprobs[n - 1, whole[n]]) for n in places), abs=1e-3)

    with torch.no_grad():
        packed = Packed(engine.model, ChunkSizes(free=2, block=3, most=5), Kernels())
        check()


def test_a_model_that_mixes_tokens_outside_attention_is_not_packed(random_model):
    engine = engine_of(random_model())
    engine.model.model.embed_tokens.register_forward_hook(lambda _, __, output: output.cumsum(dim=1))
    assert not isinstance(engine.runner, Packed)


def test_a_waiting_request_takes_the_place_of_one_that_has_ended(random_model, fed):
    folder = random_model()
    requests = [
        GenerateRequest((SYSTEM, Message("user", f"No. {n}")), size) for n, size in enumerate([20, 9, 9])
    ]
    alone = [engine_of(folder).generate([request])[0] for request in requests]
    engine = engine_of(folder, batch_size=2)
    engine.generate([GenerateRequest((SYSTEM, Message("user", "No. 9")), 1)])
    fed.clear()
    assert engine.generate(requests) == alone
    assert len(fed) < 20 + 9


@pytest.mark.parametrize("temperature", [0, 1])
def test_tokens_that_a_schema_forces_take_no_pass_and_change_nothing(random_model, fed, temperature):
    word = {"type": "string", "maxLength": 12}
    schemas = [
        object_schema(the_first_thing_to_say=word, then_one_more_thing=word),
        object_schema(a=word),
        None,
    ]
    requests = [GenerateRequest(GENERATIONS[1].messages, 30, schema, temperature) for schema in schemas]
    folder = random_model()
    skipping, plodding = engine_of(folder), engine_of(folder)
    plodding._chunks = ChunkSizes(free=1, block=256, most=256)
    assert skipping.generate(requests) == plodding.generate(requests)
    fed.clear()
    [completion] = skipping.generate(requests[:1])
    assert len(fed) < completion.completion_tokens - 10


def test_even_a_random_model_follows_each_rows_schema(random_model):
    schemas = [object_schema(pick={"enum": ["红", "b"]}), object_schema(n={"type": "integer", "enum": [7]})]
    requests = [
        GenerateRequest(GENERATIONS[0].messages, 30, schema) for schema in [*schemas, {"type": "huh"}]
    ]
    pick, number, bad = engine_of(random_model()).generate(requests)
    assert json.loads(pick.text)["pick"] in ("红", "b")
    assert (json.loads(number.text), number.finished) == ({"n": 7}, True)
    assert bad.kind == "bad_schema"


def test_sampling_depends_on_the_seed_and_not_on_the_batch(random_model):
    engine = engine_of(random_model())
    first, second = (GenerateRequest(GENERATIONS[1].messages, 8, None, 1.0, seed) for seed in (1, 2))
    together = engine.generate([GENERATIONS[0], second, first])
    assert engine.generate([first]) == together[2:]
    assert together[1].text != together[2].text


def test_samples_of_one_prompt_read_it_once_also_when_they_join_later(random_model, fed):
    folder = random_model()
    asked = [("Tell of a zebra", 3), ("Tell of a zebra", 9), ("Tell me of a cat", 7), ("Tell of a zebra", 4)]
    requests = [GenerateRequest((Message("user", q),), size, None, 1.0, size) for q, size in asked]
    alone = [engine_of(folder).generate([request])[0] for request in requests]
    engine = engine_of(folder, batch_size=3)
    fed.clear()
    assert engine.generate(requests) == alone
    [marker] = engine.chat.tokens(" zebra")
    assert sum(tokens.count(marker) for tokens in fed) == 1


def test_out_of_memory_halves_the_batch_and_fails_only_what_cannot_fit(random_model, monkeypatch):
    folder = random_model()
    expected = engine_of(folder).score(SCORES)
    forward = transformers.LlamaForCausalLM.forward

    def scarce(self, input_ids, **settings):
        if input_ids.numel() > 200:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return forward(self, input_ids, **settings)

    monkeypatch.setattr(transformers.LlamaForCausalLM, "forward", scarce)
    model = Context(folder, cache=False, device="cpu").model
    huge = ScoreRequest((SYSTEM, Message("user", "word " * 300)), ("a",))
    *results, failure = model.engine.score([*SCORES, huge])
    for scored, plain in zip(results, expected, strict=True):
        assert scored.logprobs == pytest.approx(plain.logprobs, abs=1e-3)
    assert failure.kind == "out_of_memory"
    with pytest.raises(Failure, match=r"--model or --dtype.*Lower --budget"):
        model.score(huge.messages, ["a"], setting="--budget")


def test_a_prompt_beyond_the_window_fails_alone(random_model):
    long = GenerateRequest((Message("user", "word " * 2000),), 4)
    failure, completion = engine_of(random_model("gpt2")).generate([long, GENERATIONS[0]])
    assert (failure.kind, completion.completion_tokens) == ("too_long", 4)


def test_overflow_is_a_failure_and_not_an_answer(random_model):
    engine = engine_of(random_model())
    engine.model.model.norm.weight.data.fill_(torch.nan)
    request = GenerateRequest(GENERATIONS[0].messages, 30, object_schema(pick={"enum": ["a"]}), temperature=1)
    assert [result.kind for result in (*engine.generate([request]), *engine.score(SCORES[:1]))] == [
        "overflow"
    ] * 2


def test_an_overflow_does_not_spoil_the_next_request_in_its_place(random_model):
    engine = engine_of(random_model(), batch_size=1)
    texts = ("Name a colour that is nearly ~", "Hi")
    requests = [GenerateRequest((Message("user", text),), 12) for text in texts]
    [alone] = engine.generate(requests[1:])
    engine.model.model.embed_tokens.weight.data[engine.chat.tokens(" ~")] = torch.nan
    spoilt, after = engine.generate(requests)
    assert (spoilt.kind, after) == ("overflow", alone)


def test_int8_stays_near_float32_on_a_real_model_and_takes_an_adapter(real_context, tmp_path):
    exact, engine = real_context.model.engine.local, engine_of(TINY_MODEL, dtype="int8")
    request = ScoreRequest((Message("user", "What is the capital of France?"),), ("The capital is Paris.",))
    tuned = ScoreRequest(request.messages, request.continuations, write_adapter(exact, tmp_path, 0))
    [wanted], (found, adapted) = exact.score([request]), engine.score([request, tuned])
    assert 0 < abs(found.logprobs[0] - wanted.logprobs[0]) < 0.3 * wanted.lengths[0]
    assert adapted.logprobs != found.logprobs
    assert "Paris" in engine.generate([GenerateRequest(request.messages, 12)])[0].text
    assert isinstance(engine.runner, Packed)
    assert Context(TINY_MODEL, dtype="int8").model.engine.identity(
        None
    ) != real_context.model.engine.identity(None)


def test_int8_gives_the_same_numbers_with_and_without_integer_instructions(monkeypatch):
    torch.manual_seed(0)
    model = transformers.LlamaForCausalLM(
        transformers.LlamaConfig(vocab_size=50, hidden_size=64, intermediate_size=96, num_hidden_layers=1)
    )
    quantise(model)
    tokens = torch.arange(20)[None]
    with torch.no_grad():
        in_integers = model(tokens).logits
        monkeypatch.setattr("memsys.models.hardware.instructions", lambda: "")
        torch.testing.assert_close(model(tokens).logits, in_integers, atol=1e-3, rtol=0)


def write_adapter(engine, folder, seed):
    torch.manual_seed(seed)
    config = LoraConfig(r=2, target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    get_peft_model(plain_model(engine), config).save_pretrained(folder)
    return str(folder)


def test_an_adapter_on_a_real_model_is_on_only_for_its_own_requests(tmp_path):
    engine = engine_of(TINY_MODEL)
    adapters = [write_adapter(engine, tmp_path / name, seed) for seed, name in enumerate("ab")]
    requests = [ScoreRequest((Message("user", "Hi"),), ("Hello",), a) for a in [*adapters, None, adapters[0]]]
    [before] = engine.score(requests[2:3])
    first, second, base, again = (engine.score([request])[0].logprobs for request in requests)
    tuned = PeftModel.from_pretrained(plain_model(engine), adapters[1]).eval()
    assert second == pytest.approx(plain_scores(engine, tuned, requests[1]), abs=1e-3)
    assert base == pytest.approx(before.logprobs, abs=1e-4)
    assert again == pytest.approx(first, abs=1e-4)
    assert min(abs(first[0] - base[0]), abs(first[0] - second[0])) > 0.01


def test_the_cache_replays_a_call_and_tells_apart_all_that_matters(random_model, tmp_path, fed):
    folder = random_model()
    adapter = tmp_path / "adapter"

    def computed(model=folder, text="Hi", tokens=3, dtype="auto", seed=0, **settings):
        fed.clear()
        Context(model, device="cpu", dtype=dtype, seed=seed).model.generate(
            [Message("user", text)], tokens, **settings
        )
        return bool(fed)

    assert [computed(), computed(), computed(seed=1)] == [True, False, False]
    assert computed(model=random_model(seed=1))
    assert computed(text="Ho") and computed(tokens=4) and computed(dtype="bfloat16")
    assert computed(temperature=1.0) and computed(temperature=1.0, seed=1)
    assert computed(adapter=write_adapter(engine_of(folder), adapter, seed=0))
    assert not computed(adapter=str(adapter))
    assert computed(adapter=write_adapter(engine_of(folder), adapter, seed=1))


def test_an_embedder_is_refused_as_a_language_model():
    with pytest.raises(InputError, match="not a language model that writes text"):
        engine_of(MINILM)
