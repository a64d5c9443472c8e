"""The likelihood of four options after one prompt, against lm-evaluation-harness."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from memsys.models.engine import ScoreRequest

from .meter import Measured, in_own_process, measure
from .models import new_engine, plain_model

BATCH_SIZES = (1, 4)  # At 16 it was slower still.
TOLERANCE = 0.01  # On sums of about a hundred log-probabilities.


def memsys(name: str, requests: Sequence[ScoreRequest], dtype: str = "float32", runs: int = 3) -> Measured:
    """The median run, because one is short enough for noise to sway it. None keeps a prefix for the next."""
    engine = new_engine(name, dtype)
    runner = engine.runner  # Choosing it is part of loading.

    def score() -> list[float]:
        runner.forget()
        return [one for options in engine.score(requests) for one in options.logprobs]

    found = [measure(engine.model, score) for _ in range(runs)]
    return sorted(found, key=lambda one: one.figures["seconds"])[runs // 2]


def prefill(name: str, requests: Sequence[ScoreRequest]) -> Measured:
    return memsys(name, [ScoreRequest(request.messages, ("A",)) for request in requests], runs=1)


def lm_eval(name: str, requests: Sequence[ScoreRequest]) -> dict[int, Measured]:
    """It is handed tokens: from text, it would move the prompt's last newline into the option."""
    from lm_eval.models.huggingface import HFLM

    model, chat = plain_model(name), new_engine(name).chat
    pairs = [(None, chat.prompt(r.messages), chat.tokens(text)) for r in requests for text in r.continuations]

    def at(batch_size: int) -> Measured:
        harness = HFLM(model, batch_size=batch_size)
        return measure(model, lambda: [one for one, _ in harness._loglikelihood_tokens(pairs, True)])

    return {size: at(size) for size in BATCH_SIZES}


def compare(name: str, requests: Sequence[ScoreRequest]) -> tuple[Measured, dict[str, Any]]:
    ours, by_size = (in_own_process(side, name, requests) for side in (memsys, lm_eval))
    best = min(by_size, key=lambda size: by_size[size].figures["seconds"])
    difference = float(np.abs(np.subtract(ours.outputs, by_size[best].outputs)).max())
    return ours, {
        "ratio": by_size[best].figures["seconds"] / ours.figures["seconds"],
        "agree": difference < TOLERANCE,
        "largest_difference": difference,
        "memsys": ours.figures,
        "lm_eval": by_size[best].figures | {"batch_size": best},
        "lm_eval_seconds_by_batch_size": {size: one.figures["seconds"] for size, one in by_size.items()},
    }


def in_int8(name: str, requests: Sequence[ScoreRequest], exact: Measured) -> dict[str, float]:
    rounded, chat = in_own_process(memsys, name, requests, "int8", 1), new_engine(name).chat
    lengths = [len(chat.tokens(text)) for request in requests for text in request.continuations]
    before, after = (np.divide(one.outputs, lengths).reshape(len(requests), -1) for one in (exact, rounded))
    return {
        "ratio_to_float32": exact.figures["seconds"] / rounded.figures["seconds"],
        "mean_difference_per_token": float(np.abs(before - after).mean()),
        "share_of_same_choices": float(np.mean(before.argmax(axis=1) == after.argmax(axis=1))),
    }
