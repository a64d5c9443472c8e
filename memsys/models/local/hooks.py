"""Changes to a model for the length of one batch."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor


@contextmanager
def float32_logits(model: Any, tokens: Collection[int]) -> Iterator[None]:
    """For these tokens. In bfloat16 a logit of 20 moves in steps of 0.125, so that labels would tie."""
    head = model.get_output_embeddings()
    if not isinstance(head, torch.nn.Linear) or head.weight.dtype not in (torch.bfloat16, torch.float16):
        yield
        return

    def again(_: Any, given: tuple[Tensor], logits: Tensor) -> Tensor:
        if head.weight.device != logits.device:  # accelerate has moved the layer off the GPU.
            return logits
        wanted = torch.tensor(sorted(tokens), dtype=torch.long, device=logits.device)
        bias = None if head.bias is None else head.bias[wanted].float()
        exact = torch.nn.functional.linear(
            given[0].to(logits.device).float(), head.weight[wanted].float(), bias
        )
        return logits.float().index_copy_(-1, wanted, exact)

    with head.register_forward_hook(again):
        yield


def longrope_threshold(config: Any) -> int | None:
    """The length beyond which a longrope model, such as Phi-3, turns its keys by other angles."""
    settings = getattr(config.get_text_config(), "rope_parameters", None) or {}
    return settings["original_max_position_embeddings"] if settings.get("rope_type") == "longrope" else None


@contextmanager
def long_positions(model: Any, threshold: int) -> Iterator[None]:
    """transformers goes by the highest position of a pass, so a position past the threshold is slipped in."""

    def extend(_: Any, given: tuple[Tensor, ...], named: dict[str, Tensor]) -> Any:
        states, positions = (*given, *named.values())[:2]
        return (states, torch.nn.functional.pad(positions, (0, 1), value=threshold)), {}

    def cut(_: Any, __: Any, angles: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return tuple(one[:, :-1] for one in angles)

    with ExitStack() as hooks:
        for module in model.modules():
            if getattr(module, "rope_type", None) == "longrope":
                hooks.enter_context(module.register_forward_pre_hook(extend, with_kwargs=True))
                hooks.enter_context(module.register_forward_hook(cut))
        yield
