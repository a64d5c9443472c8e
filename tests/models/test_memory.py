"""A real computation, in memory that runs out."""

import logging
from types import SimpleNamespace

import pytest
import torch
import transformers
from devices import Scarce

from memsys import Message
from memsys.environment import Environment
from memsys.models.engine import GenerateRequest, ScoreRequest
from memsys.models.local.batch_limit import BatchLimit
from memsys.models.local.engine import LocalEngine


@pytest.fixture
def engine(random_model):
    engine = LocalEngine(random_model(), Environment(device="cpu", cache=False).runtime)
    engine.generate([GenerateRequest((Message("user", "Hi"),), 1)])
    return engine


def test_a_request_that_fits_alone_never_fails_for_what_earlier_ones_left(engine):
    first, *requests = (ScoreRequest((Message("user", f"{n} " + "word " * 900),), ("a",)) for n in range(6))
    with Scarce() as alone:
        engine.score([first])
    engine.runner.forget()
    with Scarce(alone.peak) as memory:
        results = [engine.score([request])[0] for request in requests]
    assert memory.refusals
    assert [len(result.logprobs) for result in results] == [1] * 5


def test_the_batch_limit_falls_with_a_notice_and_recovers(engine, caplog):
    requests = [GenerateRequest((Message("user", f"{n} " + "word " * 40),), 2) for n in range(10, 26)]
    with Scarce() as ample:
        expected = engine.generate(requests)
    ceiling = engine._limit.tokens
    with Scarce(ample.peak // 3), caplog.at_level(logging.WARNING, "memsys"):
        assert engine.generate(requests) == expected
    assert engine._limit.tokens < 16 * 40 < ceiling
    assert f"batches fall from {ceiling:,} to" in caplog.text
    for _ in range(8):
        engine.generate(requests[:1])
    assert engine._limit.tokens == ceiling


def test_the_batch_limit_follows_the_model_and_the_free_memory():
    config = transformers.Qwen3Config(num_hidden_layers=36, num_key_value_heads=8, head_dim=128)
    model = SimpleNamespace(config=config, dtype=torch.bfloat16)
    limits = [BatchLimit(model, gigabytes * 2**30, 262_144).tokens for gigabytes in (0, 9, 18, 140)]
    assert limits == [1, 32_768, 65_536, 262_144]
