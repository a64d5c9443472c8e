"""Embedding LoCoMo's turns, against sentence-transformers' plain `encode`."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from memsys import Observe, Selection
from memsys.environment import Environment
from memsys.models import defaults
from memsys.models.hub import locate

from .meter import Measured, in_own_process, peak_megabytes

TOLERANCE = 0.005  # Of recall@10.
_BATCH = 32  # The peer's default.
_EVERY = 8  # The peer in lower precision gets one batch in so many, which keeps the script within its time.


class Question(NamedTuple):
    text: str
    pool: range
    evidence: set[int]


def locomo(data: Path | None) -> tuple[list[str], list[Question]]:
    texts: list[str] = []
    questions = []
    for episode in Environment(cache=False).build("benchmark", "locomo", Selection(data)).episodes:
        turns = [turn for step in episode.steps if isinstance(step, Observe) for turn in step.turns]
        pool = range(len(texts), len(texts) + len(turns))
        places = {turn.id: place for turn, place in zip(turns, pool, strict=True)}
        texts += [f"{turn.speaker}: {turn.text}" for turn in turns]
        for probe in (probe for probe in episode.probes if probe.stage == "retrieval"):
            if evidence := {places[turn] for memory in probe.ideal or () for turn in memory.evidence}:
                questions.append(Question(probe.query, pool, evidence))
    return texts, questions


def memsys(turns: Sequence[str], questions: Sequence[str]) -> Measured:
    embedder = Environment(device="cpu", cache=False).embedder(defaults.EMBEDDER)
    return _measure(embedder.passages, turns, questions)


def plain(turns: Sequence[str], questions: Sequence[str], dtype: str = "float32") -> Measured:
    """In int8, it has torch's own dynamic quantisation."""
    model = SentenceTransformer(str(locate(defaults.EMBEDDER).folder), device="cpu")
    if dtype == "int8":
        torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear}, inplace=True)
    else:
        model.to(getattr(torch, dtype))
    return _measure(lambda texts: model.encode(list(texts), normalize_embeddings=True), turns, questions)


def _measure(
    embed: Callable[[Sequence[str]], Any], turns: Sequence[str], questions: Sequence[str]
) -> Measured:
    embed(["Loading is not timed."])
    start = time.perf_counter()
    vectors = embed(turns)
    figures = {"seconds": time.perf_counter() - start, "peak_megabytes": peak_megabytes()}
    return Measured([vectors, embed(questions)], figures)


def recall(side: Measured, questions: Sequence[Question]) -> float:
    turns, queries = side.outputs
    shares = []
    for (_, pool, evidence), query in zip(questions, queries, strict=True):
        best = pool.start + np.argsort(-(turns[pool.start : pool.stop] @ query))[:10]
        shares.append(len(evidence.intersection(best)) / len(evidence))
    return fmean(shares)


def compare(data: Path | None) -> dict[str, Any]:
    turns, questions = locomo(data)
    dtype = Environment(device="cpu", cache=False).runtime.encoder_dtype
    ours, theirs = (in_own_process(side, turns, [one.text for one in questions]) for side in (memsys, plain))
    by_length = sorted(range(len(turns)), key=lambda place: len(turns[place]))
    some = [place for rank, place in enumerate(by_length) if rank // _BATCH % _EVERY == _EVERY // 2]
    lowered = in_own_process(plain, [turns[place] for place in some], [], dtype)
    estimate = lowered.figures["seconds"] * sum(map(len, turns)) / sum(len(turns[place]) for place in some)

    def cosine(vectors: np.ndarray) -> float:
        return float((vectors * theirs.outputs[0][some]).sum(axis=1).mean())

    recalls = recall(ours, questions), recall(theirs, questions)
    return {
        "ratio": theirs.figures["seconds"] / ours.figures["seconds"],
        "ratio_at_same_precision": estimate / ours.figures["seconds"],
        "agree": abs(recalls[0] - recalls[1]) <= TOLERANCE,
        "dtype": dtype,
        "turns": len(turns),
        "questions": len(questions),
        "memsys": ours.figures | {"recall@10": recalls[0], "cosine": cosine(ours.outputs[0][some])},
        "sentence_transformers": theirs.figures | {"recall@10": recalls[1]},
        "at_same_precision": {"estimated_seconds": estimate, "cosine": cosine(lowered.outputs[0])},
    }
