"""Sequences in mid-computation: their key-value cache, and the prefixes kept for later calls."""

import copy
from collections.abc import Sequence
from typing import Any

import torch

from memsys.models.batching import Tokens, common_length

_KEPT_PREFIXES = 6
_KEPT_TOKENS = 8192


class Rows:
    """A batch that grows by `feed`. Padding is masked and takes no position, wherever it falls."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._cache: Any = None
        self._mask = torch.zeros((1, 0), dtype=torch.long, device=model.device)

    def feed(self, rows: Sequence[Tokens], keep: int = 1) -> torch.Tensor:
        """Append tokens to each row, and return the logits after each of its last `keep`."""
        width = max(map(len, rows))
        device = self._mask.device
        tokens = torch.tensor([[0] * (width - len(row)) + list(row) for row in rows], device=device)
        real = torch.tensor([[0] * (width - len(row)) + [1] * len(row) for row in rows], device=device)
        self._mask = torch.cat([self._mask.expand(len(rows), -1), real], dim=1)
        output = self._model(
            input_ids=tokens,
            attention_mask=self._mask,
            position_ids=(self._mask.cumsum(dim=1) - 1).clamp(min=0)[:, -width:],
            past_key_values=self._cache,
            use_cache=True,
            logits_to_keep=keep,
        )
        self._cache = output.past_key_values
        logits: torch.Tensor = output.logits[:, -keep:]
        return logits

    def select(self, positions: Sequence[int]) -> None:
        """Keep these rows, in this order. A repeated position forks its row."""
        if self._cache is not None:
            index = torch.tensor(positions, device=self._mask.device)
            self._cache.reorder_cache(index)
            self._mask = self._mask[index]

    def copy(self, length: int) -> "Rows":
        """An independent copy of the first `length` tokens of an unpadded row."""
        other = Rows(self._model)
        if length:
            other._cache, other._mask = copy.deepcopy(self._cache), self._mask[:, :length]
            if surplus := self._mask.shape[1] - length:
                other._cache.crop(-surplus)
        return other


class Prefixes:
    """Computes a prefix once, also across calls: the latest few are kept and extended."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._kept: dict[tuple[str | None, tuple[int, ...]], Rows] = {}

    def start(self, prefix: Tokens, adapter: str | None, count: int) -> Rows:
        """`count` rows that have each read the prefix."""
        if not prefix:
            return Rows(self._model)
        key = (adapter, tuple(prefix))
        rows = self._kept.pop(key, None) or self._compute(prefix, adapter)
        self._kept[key] = rows
        while len(self._kept) > _KEPT_PREFIXES or sum(len(tokens) for _, tokens in self._kept) > _KEPT_TOKENS:
            del self._kept[next(iter(self._kept))]
        forked = rows.copy(len(prefix))
        forked.select([0] * count)
        return forked

    def clear(self) -> None:
        self._kept.clear()

    def _compute(self, prefix: Tokens, adapter: str | None) -> Rows:
        known, source = 0, Rows(self._model)
        for (owner, tokens), kept in self._kept.items():
            if owner == adapter and (length := common_length(tokens, prefix)) > known:
                known, source = length, kept
        rows = source.copy(known)
        if known < len(prefix):
            rows.feed([prefix[known:]])
        return rows
