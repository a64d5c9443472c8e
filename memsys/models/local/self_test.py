"""Picks the fastest way of running a model that gives the results of a plain pass.

A model's configuration does not show all that its layers or a GPU's kernels do, so each way is tried.
"""

import logging
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from memsys.models.batching import Tokens, is_out_of_memory
from memsys.models.local.attention import Kernels
from memsys.models.local.packed import ChunkSizes, Packed
from memsys.models.local.padded import Padded

_MOST_TOKENS = 36
# Of the logits' error, as a share of their spread.
_FLOAT32_TOLERANCE = 1e-3
_ROUNDED_TOLERANCE = 0.1


@torch.no_grad()
def choose_runner(name: str, model: Any, chunks: ChunkSizes, text: Tokens) -> Packed | Padded:
    """`text` must be ordinary. On special tokens, rounding alone makes two kernels disagree."""
    text, warn = text[:_MOST_TOKENS], logging.getLogger("memsys").warning
    plain = model(input_ids=torch.tensor([text], device=model.device), use_cache=False).logits[0].float()
    is_precise = all(weight.dtype == torch.float32 for weight in model.parameters())
    tolerance = _FLOAT32_TOLERANCE if is_precise else _ROUNDED_TOLERANCE

    def agrees(runner: Any, exercise: Callable[[Any, Tokens], list[tuple[Tensor, list[int]]]]) -> bool:
        try:
            return all(_error(logits, plain[places]) < tolerance for logits, places in exercise(runner, text))
        except Exception as error:  # A family or a kernel may refuse in any way.
            if is_out_of_memory(error):
                raise
            return False

    if not (reason := _why_not_packed(model)):
        reason = "without padding, it does not give the results of a plain pass"
        for kernels in (candidates := _kernels(model)):
            if agrees(packed := Packed(model, chunks, kernels), _prefill_and_step):
                if kernels != candidates[0]:
                    warn("'%s' runs slower: flash attention failed its check on this GPU.", name)
                packed.forget()
                return packed
    warn("'%s' runs in padded batches without prefix caching, which is slower: %s.", name, reason)
    return Padded(model, shares_prompts=agrees(Padded(model, True), _two_endings))


def _why_not_packed(model: Any) -> str:
    config = model.config.get_text_config()
    if layer_types := getattr(config, "layer_types", None):
        if others := sorted(set(layer_types) - {"full_attention", "attention"}):
            return f"it has layers of the kind {', '.join(others)}"
    elif any(
        getattr(config, name, None) for name in ("sliding_window", "attention_chunk_size", "window_size")
    ):
        return "its attention has a window"
    if "longrope" in str(getattr(config, "rope_parameters", "")):
        return "its positions depend on the length of the text"
    if not (model.is_backend_compatible() and config._attn_implementation == "sdpa"):
        return "its attention cannot be replaced"
    return ""


def _kernels(model: Any) -> list[Kernels]:
    """The fastest first."""
    if model.device.type != "cuda" or model.dtype == torch.float32:
        return [Kernels()]
    return [Kernels(flash=True, wide_products=True), Kernels(wide_products=True), Kernels()]


def _prefill_and_step(runner: Packed, text: Tokens) -> list[tuple[Tensor, list[int]]]:
    """Logits, with the places in the text that they are for."""
    prefix, short, long = len(text) // 3, len(text) // 2, len(text) - 2
    batch = runner.batch(text[:prefix], None, 2, len(text))
    read = batch.join([text[prefix:long], text[prefix:short]])
    stepped = batch.step([text[long:], text[short : short + 1]])
    return [(read, [long - 1, short - 1]), (stepped, [long + 1, short])]


def _two_endings(runner: Padded, text: Tokens) -> list[tuple[Tensor, list[int]]]:
    short, long = len(text) // 3, len(text) // 2
    batch = runner.batch((), None, 2, len(text))
    batch.join([text[:short], text[:long]])
    batch.select([0, 0, 1])
    logits = batch.finish([text[short : short + 4], text[short : short + 2], text[long : long + 4]])
    return [(logits[0], [*range(short, short + 4)]), (logits[2], [*range(long, long + 4)])]


def _error(logits: Tensor, plain: Tensor) -> float:
    """Apart from a shift of a whole row, which changes no probability."""
    return float((logits.float() - plain).std(dim=-1).norm() / plain.std(dim=-1).norm())
