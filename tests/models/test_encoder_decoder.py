"""The engine on an encoder-decoder, against plain transformers."""

import pytest
import torch
import transformers
from helpers import session

from memsys import Context, InputError, Message
from memsys.models import defaults
from memsys.models.engine import GenerateRequest, ScoreRequest
from memsys.models.hub import locate

QUESTIONS = ["Hi", "What is the capital of France?", "Name a colour. " * 20, "Hi", "Count to three."]
OPTIONS = ("Paris", "It is a rather long answer, this one.", "red")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("t5")
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4}
    torch.manual_seed(0)
    config = transformers.T5Config(decoder_start_token_id=0, initializer_factor=3.0, **sizes)
    transformers.T5ForConditionalGeneration(config).save_pretrained(made)
    transformers.AutoTokenizer.from_pretrained(locate(defaults.CPU_SHORT_READER).folder).save_pretrained(made)
    return str(made)


@torch.no_grad()
@pytest.mark.parametrize("batch_size", [2, 32])
def test_batched_results_equal_a_plain_pass(folder, batch_size, monkeypatch):
    monkeypatch.setattr("memsys.models.local.encoder_decoder._ENCODED_AT_ONCE", 250)
    engine = Context(folder, cache=False, device="cpu", batch_size=batch_size).model.engine
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    prompts = [(Message("user", question),) for question in QUESTIONS]
    scored = engine.score([ScoreRequest(prompt, OPTIONS) for prompt in prompts])
    written = engine.generate([GenerateRequest(prompt, 3 + n) for n, prompt in enumerate(prompts)])
    for n, question in enumerate(QUESTIONS):
        given = tokenizer(question, return_tensors="pt")
        labels = [
            tokenizer(text, add_special_tokens=False, return_tensors="pt").input_ids for text in OPTIONS
        ]
        plain = [-model(**given, labels=one).loss.item() * one.numel() for one in labels]
        assert scored[n].logprobs == pytest.approx(plain, rel=1e-3)
        output = model.generate(**given, max_new_tokens=3 + n, do_sample=False)
        assert written[n].text == tokenizer.decode(output[0], skip_special_tokens=True)
    assert len({one.text for one in written}) > 2


def test_it_is_refused_as_a_writer_of_json(folder):
    backend = Context(folder, cache=False, device="cpu").build("backend", "profile")
    with pytest.raises(InputError, match="Name it as --reader"):
        backend.observe(session("I keep bees."))
