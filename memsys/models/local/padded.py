"""Runs any model, also one with recurrent layers or a sliding window: in padded rows, with nothing shared."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from memsys.models.batching import Continued, Tokens


def cache_argument(model: Any) -> str:
    """transformers renamed it within the versions that we support."""
    accepted = inspect.signature(model.forward).parameters
    return next((name for name in ("cache", "cache_params") if name in accepted), "past_key_values")


class Padded:
    def __init__(self, model: Any) -> None:
        self._model = model

    def batch(self, prefix: Tokens, adapter: str | None, size: int, capacity: int) -> "PaddedBatch":
        return PaddedBatch(self._model, size)

    def logprobs(self, prefix: Tokens, adapter: str | None, texts: Sequence[Continued]) -> list[float]:
        """Texts that differ only in their last token, such as a judge's labels, share a row."""
        rows = list(dict.fromkeys(text.read for text in texts))
        keep = max(len(text.continuation) for text in texts)
        logits = dict(zip(rows, PaddedBatch(self._model, len(rows)).feed(rows, keep), strict=True))
        sums = []
        for text in texts:
            tokens = list(text.continuation)
            logprobs = logits[text.read][logits[text.read].shape[0] - len(tokens) :].float().log_softmax(-1)
            sums.append(float(logprobs[list(range(len(tokens))), tokens].sum()))
        return sums

    def forget(self) -> None:
        pass


class PaddedBatch:
    """Padding is exact only at the start of a row. So all sequences join at once, and step by one token."""

    reach = 1

    def __init__(self, model: Any, size: int) -> None:
        self._model, self._size = model, size
        self._cache: Any = None
        self._cache_name = cache_argument(model)
        self._mask = torch.zeros((0, 0), dtype=torch.long, device=model.device)

    @property
    def room(self) -> int:
        return 0 if len(self._mask) else self._size

    def join(self, prompts: Sequence[Tokens]) -> Tensor:
        return self.step(prompts)

    def step(self, tokens: Sequence[Tokens]) -> Tensor:
        return self.feed(tokens, 1)[:, -1]

    def keep(self, positions: Sequence[int]) -> Sequence[int]:
        if not positions:
            self._cache = None
        elif len(positions) < len(self._mask):
            self._cache.reorder_cache(torch.tensor(positions, device=self._mask.device))
        self._mask = self._mask[list(positions)]
        return positions

    def feed(self, rows: Sequence[Tokens], keep: int) -> Tensor:
        """Append tokens to each row, and return the logits after each of its last `keep`."""
        width = max(map(len, rows))
        device = self._mask.device
        tokens = torch.tensor([[0] * (width - len(row)) + list(row) for row in rows], device=device)
        real = torch.tensor([[0] * (width - len(row)) + [1] * len(row) for row in rows], device=device)
        self._mask = torch.cat([self._mask, real], dim=1) if len(self._mask) else real
        output = self._model(
            input_ids=tokens,
            attention_mask=self._mask,
            position_ids=(self._mask.cumsum(dim=1) - 1).clamp(min=0)[:, -width:],
            use_cache=True,
            logits_to_keep=keep,
            **{self._cache_name: self._cache},
        )
        self._cache = getattr(output, self._cache_name)
        logits: Tensor = output.logits[:, -keep:]
        return logits
