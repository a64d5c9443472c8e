"""Runs any model, also one with recurrent layers or a sliding window: in padded rows."""

import inspect
from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor

from memsys.models.batching import Continued, Tokens


def cache_argument(model: Any) -> str:
    """transformers renamed it within the versions that we support."""
    accepted = inspect.signature(model.forward).parameters
    return next((name for name in ("cache", "cache_params") if name in accepted), "past_key_values")


def padded(
    rows: Sequence[Tokens], device: torch.device, side: Literal["left", "right"] = "right"
) -> tuple[Tensor, Tensor]:
    """The tokens, and the mask of the real ones."""
    width = max(map(len, rows))

    def filled(row: Tokens) -> list[int]:
        padding = [0] * (width - len(row))
        return [*padding, *row] if side == "left" else [*row, *padding]

    tokens, mask = [filled(row) for row in rows], [filled([1] * len(row)) for row in rows]
    return torch.tensor(tokens, device=device), torch.tensor(mask, device=device)


def summed(logits: Sequence[Tensor], continuations: Sequence[Tokens]) -> list[float]:
    """The log-probability of each continuation, whose logits start with those of its first token."""
    sums = [
        row[: len(tokens)].float().log_softmax(dim=-1)[list(range(len(tokens))), list(tokens)].sum()
        for row, tokens in zip(logits, continuations, strict=True)
    ]
    return torch.stack(sums).tolist()


class Padded:
    def __init__(self, model: Any, shares_prompts: bool) -> None:
        """Not every family can go on from its cache with several tokens at once."""
        self._model, self.shares_prompts = model, shares_prompts

    def batch(self, prefix: Tokens, adapter: str | None, size: int, capacity: int) -> "PaddedBatch":
        return PaddedBatch(self._model, size)

    def logprobs(self, prefix: Tokens, adapter: str | None, texts: Sequence[Continued]) -> list[float]:
        read = self._after_shared_prompts if self.shares_prompts else self._in_whole_rows
        return summed(read(texts), [text.continuation for text in texts])

    def _after_shared_prompts(self, texts: Sequence[Continued]) -> list[Tensor]:
        rows = {prompt: row for row, prompt in enumerate(dict.fromkeys(tuple(one.prompt) for one in texts))}
        batch = PaddedBatch(self._model, len(rows))
        first = batch.feed(list(rows), 1)
        logits = [first[rows[tuple(text.prompt)]] for text in texts]
        if longer := {number: text for number, text in enumerate(texts) if len(text.continuation) > 1}:
            batch.select([rows[tuple(text.prompt)] for text in longer.values()])
            rest = batch.finish([text.continuation[:-1] for text in longer.values()])
            for number, row in zip(longer, rest, strict=True):
                logits[number] = torch.cat([logits[number], row])
        return logits

    def _in_whole_rows(self, texts: Sequence[Continued]) -> list[Tensor]:
        """Texts that differ only in their last token, such as a judge's labels, share a row."""
        rows = list(dict.fromkeys(text.read for text in texts))
        keep = max(len(text.continuation) for text in texts)
        logits = dict(zip(rows, PaddedBatch(self._model, len(rows)).feed(rows, keep), strict=True))
        return [logits[text.read][len(logits[text.read]) - len(text.continuation) :] for text in texts]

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
        if len(positions) < len(self._mask):
            self.select(positions)
        return positions

    def select(self, positions: Sequence[int]) -> None:
        """A row may be named more than once."""
        if positions:
            self._cache.reorder_cache(torch.tensor(positions, device=self._mask.device))
        else:
            self._cache = None
        self._mask = self._mask[list(positions)]

    def feed(self, rows: Sequence[Tokens], keep: int) -> Tensor:
        """Append tokens to each row, and return the logits after each of its last `keep`."""
        return self._forward(rows, keep, "left")

    def finish(self, rows: Sequence[Tokens]) -> Tensor:
        """The logits after each of these tokens. Nothing follows them, so they can be padded at the end."""
        return self._forward(rows, max(map(len, rows)), "right")

    def _forward(self, rows: Sequence[Tokens], keep: int, padding_side: Literal["left", "right"]) -> Tensor:
        tokens, real = padded(rows, self._mask.device, padding_side)
        self._mask = torch.cat([self._mask, real], dim=1) if len(self._mask) else real
        output = self._model(
            input_ids=tokens,
            attention_mask=self._mask,
            position_ids=(self._mask.cumsum(dim=1) - 1).clamp(min=0)[:, -tokens.shape[1] :],
            use_cache=True,
            logits_to_keep=keep,
            **{self._cache_name: self._cache},
        )
        self._cache = getattr(output, self._cache_name)
        logits: Tensor = output.logits[:, -keep:]
        return logits
