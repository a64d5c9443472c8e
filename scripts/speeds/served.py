"""llama.cpp's server on the same requests and the same float32 weights."""

import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import torch

from memsys import Failure, InputError
from memsys.models.engine import GenerateRequest, ScoreRequest
from memsys.models.hub import locate
from memsys.models.server.engine import ServerEngine

from . import llama
from .extraction import share_the_same
from .meter import Measured
from .models import new_engine

SLOTS, WINDOW = 8, 1280


def compare(
    name: str,
    scoring: tuple[Sequence[ScoreRequest], Measured],
    extraction: tuple[Sequence[GenerateRequest], Measured],
    scratch: Path,
) -> dict[str, Any]:
    if not llama.PROGRAM:
        return {"skipped": "llama-server is neither on the PATH nor in MEMSYS_LLAMA_SERVER."}
    if "smollm2" not in name.lower():
        return {"skipped": "A GGUF file is written for SmolLM2 only."}
    print("Measuring llama.cpp", file=sys.stderr)
    weights, port = llama.write_gguf(locate(name).folder, scratch / "model.gguf"), llama.free_port()
    flags = ["--threads", torch.get_num_threads(), "--parallel", SLOTS, "--ctx-size", SLOTS * WINDOW]
    address = f"http://127.0.0.1:{port}"
    try:
        with llama.serving(weights, port, *flags):
            return {
                "extraction": _extraction(name, address, *extraction),
                "scoring_token_by_token": _scoring(address, *scoring),
            }
    except (AssertionError, Failure, InputError, httpx.HTTPError) as error:  # The other figures still stand.
        return {"failed": str(error)}


def _extraction(
    name: str, address: str, requests: Sequence[GenerateRequest], ours: Measured
) -> dict[str, float]:
    """By its own protocol, which can forbid the model to stop.

    To keep within the script's time it gets two rounds of requests. In the first, each slot reads the
    instructions. The second stands for all later ones.
    """
    chat = new_engine(name).chat

    def text(request: GenerateRequest) -> str:
        body = {"prompt": chat.prompt(request.messages), "n_predict": request.max_tokens, "ignore_eos": True}
        reply = httpx.post(
            f"{address}/completion", json=body | {"temperature": 0}, timeout=1200, trust_env=False
        )
        return str(reply.raise_for_status().json()["content"])

    texts, seconds = [], []
    with ThreadPoolExecutor(SLOTS) as pool:
        for first in (0, SLOTS):
            start = time.perf_counter()
            texts += pool.map(text, requests[first : first + SLOTS])
            seconds.append(time.perf_counter() - start)
    estimate = seconds[0] + seconds[1] * (len(requests) / SLOTS - 1)
    return {
        "dialogues": len(texts),
        "estimated_seconds_for_all": estimate,
        "ratio": estimate / ours.figures["seconds"],
        "share_of_same_texts": share_the_same(ours.outputs, texts),
    }


def _scoring(address: str, requests: Sequence[ScoreRequest], ours: Measured) -> dict[str, float]:
    """It cannot score a given text, so memsys has it write each option under a grammar."""
    engine, start = ServerEngine(f"{address}/v1", SLOTS), time.perf_counter()
    logprobs = []
    for scored in engine.score(requests):
        if isinstance(scored, Failure):
            raise scored
        logprobs += scored.logprobs
    seconds = time.perf_counter() - start
    return {
        "seconds": seconds,
        "ratio": seconds / ours.figures["seconds"],
        "largest_difference": float(np.abs(np.subtract(ours.outputs, logprobs)).max()),
    }
