"""The keys and values of sequences that go through a model packed in one row, with no padding.

The model's other layers treat each token alone. Only attention must know which tokens belong together,
and transformers lets us supply it.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate, count
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface

from memsys.models.local.attention import Kernels, Layer, Piece, Prefill, Step

ATTENTION = "memsys_slots"


class Prefix(NamedTuple):
    length: int = 0
    layers: Sequence[Layer] = ()


class KvCache:
    """The keys and values of `size` sequences that all follow one prefix, which is held once."""

    def __init__(self, model: Any, kernels: Kernels, prefix: Prefix, size: int, capacity: int) -> None:
        self._model, self._kernels, self._prefix = model, kernels, prefix
        self._size, self._capacity = size, capacity
        self._layers: list[Layer] = []

    def read(self, pieces: Sequence[Piece], wanted: Sequence[int], block: int) -> Tensor:
        """One piece after another, in one pass. Gives the logits at the `wanted` places among all tokens."""
        way = Prefill(pieces, self._prefix.length, block, self._kernels, self._model.device)
        return self._forward(pieces, wanted, way)

    def step(self, pieces: Sequence[Piece]) -> Tensor:
        """A short piece for each of the first slots, in order. Gives the logits after each piece."""
        lasts = [end - 1 for end in accumulate(len(piece.tokens) for piece in pieces)]
        return self._forward(pieces, lasts, Step(pieces, self._kernels, self._model.device))

    def copy(self, sources: Mapping[int, int]) -> None:
        """Into each of these slots, from its source."""
        if sources:
            slots = torch.tensor(list(sources.items()), device=self._model.device).T
            for held in (held for layer in self._layers for held in layer):
                to, source = slots.to(held.device)
                held[to] = held[source]

    def clear(self, slots: Sequence[int]) -> None:
        """What has overflowed would spoil the slot's next sequence, even where it is masked."""
        if slots:
            indexes = torch.tensor(slots, device=self._model.device)
            for held in (held for layer in self._layers for held in layer):
                held.index_fill_(0, indexes.to(held.device), 0)

    def start_with(self, layers: list[Layer], length: int) -> None:
        """It empties the list as it goes, so that two copies of a long text are never held at once."""
        while layers:
            known = layers.pop(0)
            for held, source in zip(self._add_layer(known), known, strict=True):
                held[0, :, :length] = source[:, :length]

    def as_prefix(self) -> Prefix:
        """Its only slot, which is full."""
        return Prefix(self._capacity, [tuple(held[0] for held in layer) for layer in self._layers])

    def _add_layer(self, like: Layer) -> Layer:
        layer = tuple(one.new_zeros(self._size, len(one), self._capacity, one.shape[-1]) for one in like)
        self._layers.append(layer)
        return layer

    def _forward(self, pieces: Sequence[Piece], wanted: Sequence[int], way: Prefill | Step) -> Tensor:
        numbers = count()

        def attend(query: Tensor, new: Layer, scale: float) -> Tensor:
            if (number := next(numbers)) == len(self._layers):
                self._add_layer(new)
            grouped = torch.unflatten(query, 0, (len(new[0]), -1))  # Query heads may share a key head.
            shared = self._prefix.layers[number] if self._prefix.length else ()
            return way.attend(grouped, new, shared, self._layers[number], scale)

        device = self._model.device
        positions = [self._prefix.length + n for piece in pieces for n in range(piece.start, piece.end)]
        logits: Tensor = self._model(
            input_ids=torch.tensor([[token for piece in pieces for token in piece.tokens]], device=device),
            position_ids=torch.tensor([positions], device=device),
            attention_mask=torch.ones((1, 1, 1, 1), dtype=torch.bool, device=device),  # So none is built.
            use_cache=False,
            logits_to_keep=list(wanted),  # accelerate would move a tensor to the first of several GPUs.
            attend=attend,
        ).logits[0]
        return logits


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, *args: Any, attend: Any = None, **kwargs: Any
) -> Any:
    if attend is None:  # The model is called in the ordinary way.
        return AttentionInterface()["sdpa"](module, query, key, value, *args, **kwargs)
    scale = kwargs.get("scaling") or query.shape[-1] ** -0.5
    return attend(query[0], (key[0], value[0]), scale).flatten(1, 2)[None], None


AttentionInterface.register(ATTENTION, _attention)
AttentionMaskInterface.register(ATTENTION, AttentionMaskInterface()["sdpa"])
