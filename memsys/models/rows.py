"""Sequences in mid-computation: their key-value cache, and the prefixes kept for later calls."""

import copy
import inspect
from collections.abc import Sequence
from typing import Any

import torch
from transformers.cache_utils import DynamicLayer

from memsys.models.batching import Tokens, common_length

_KEPT_PREFIXES = 6
_KEPT_TOKENS = 8192
_SPARE_TOKENS = 128


class _RoomyLayer(DynamicLayer):  # type: ignore[misc]
    """Appends in place. The stock layer copies the whole cache at every step, half the cost of decoding."""

    def __init__(self, layer: Any) -> None:
        self.__dict__.update(vars(layer))
        self._buffers: list[torch.Tensor] = []

    def update(self, keys: torch.Tensor, values: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        held: tuple[torch.Tensor, torch.Tensor] = (self.keys, self.values)  # type: ignore[has-type]
        start = held[0].shape[-2]
        end = start + keys.shape[-2]
        # Selecting rows replaces the tensors, which then are no longer views of the buffers.
        in_place = self._buffers and self._buffers[0].data_ptr() == held[0].data_ptr()
        if not in_place or end > self._buffers[0].shape[-2]:
            self._buffers = [
                torch.nn.functional.pad(old, (0, 0, 0, end - start + _SPARE_TOKENS)) for old in held
            ]
        for buffer, new in zip(self._buffers, (keys, values), strict=True):
            buffer[..., start:end, :] = new
        self.keys, self.values = (buffer[..., :end, :] for buffer in self._buffers)
        return self.keys, self.values


class Rows:
    """A batch that grows by `feed`. Padding is masked and takes no position, wherever it falls."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._cache: Any = None
        # transformers renamed the argument within the versions that we support.
        accepted = inspect.signature(model.forward).parameters
        self._cache_name = next((n for n in ("cache", "cache_params") if n in accepted), "past_key_values")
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
            use_cache=True,
            logits_to_keep=keep,
            **{self._cache_name: self._cache},
        )
        self._cache = getattr(output, self._cache_name)
        logits: torch.Tensor = output.logits[:, -keep:]
        return logits

    def expect_many_steps(self) -> None:
        layers = self._cache.layers
        layers[:] = [
            _RoomyLayer(old) if type(old) is DynamicLayer and old.is_initialized else old for old in layers
        ]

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
