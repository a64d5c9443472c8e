"""Attention for sequences that go through a model packed in one row, so that no padding is computed.

The model's other layers treat each token alone. Only attention must know which tokens belong together,
and transformers lets us supply it.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, count
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface

from memsys.models.batching import Tokens

ATTENTION = "memsys_slots"

Layer = tuple[Tensor, ...]
"""Keys and values, each with heads, tokens and features as its last axes."""


class Prefix(NamedTuple):
    length: int = 0
    layers: Sequence[Layer] = ()

    def cut(self, length: int) -> "Prefix":
        layers = [tuple(held[:, :length].clone() for held in layer) for layer in self.layers]
        return Prefix(length, layers if length else ())


class Piece(NamedTuple):
    """Tokens that follow the prefix and the first `start` tokens of a slot, and replace what came after."""

    slot: int
    start: int
    tokens: Tokens

    @property
    def end(self) -> int:
        return self.start + len(self.tokens)


class KvCache:
    """The keys and values of `size` sequences that all follow one prefix, which is held once."""

    def __init__(self, model: Any, prefix: Prefix, size: int, capacity: int) -> None:
        self._model, self._prefix = model, prefix
        self._size, self._capacity = size, capacity
        self._layers: list[Layer] = []

    def read(self, pieces: Sequence[Piece], wanted: Sequence[int]) -> Tensor:
        """One piece after another, in one pass. Gives the logits at the `wanted` places among all tokens."""
        return self._forward(pieces, wanted, _InTurn(pieces, self._prefix.length))

    def step(self, pieces: Sequence[Piece]) -> Tensor:
        """A short piece for each of the first slots, in order. Gives the logits after each piece."""
        ends = accumulate(len(piece.tokens) for piece in pieces)
        return self._forward(pieces, [end - 1 for end in ends], _SideBySide(pieces, self._model.device))

    def move(self, source: int, target: int, length: int) -> None:
        for layer in self._layers:
            for held in layer:
                held[target, :, :length] = held[source, :, :length]

    def clear(self, slots: Sequence[int]) -> None:
        """What has overflowed would spoil the slot's next sequence, even where it is masked."""
        for layer in self._layers:
            for held in layer:
                held[list(slots)] = 0

    def as_prefix(self, length: int) -> Prefix:
        """The prefix, and the first slot's tokens after it."""
        layers = [_joined(self._shared(n), layer, 0, length) for n, layer in enumerate(self._layers)]
        return Prefix(self._prefix.length + length, layers)

    def _shared(self, number: int) -> Layer:
        return self._prefix.layers[number] if self._prefix.length else ()

    def _forward(
        self, pieces: Sequence[Piece], wanted: Sequence[int], way: "_InTurn | _SideBySide"
    ) -> Tensor:
        numbers = count()

        def attend(query: Tensor, new: Layer, scale: float) -> Tensor:
            if (number := next(numbers)) == len(self._layers):
                shapes = ((self._size, len(one), self._capacity, one.shape[-1]) for one in new)
                self._layers.append(tuple(map(query.new_zeros, shapes)))
            grouped = torch.unflatten(
                query, 0, (len(new[0]), -1)
            )  # Several query heads may share a key head.
            return way.attend(grouped, new, self._shared(number), self._layers[number], scale)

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


class _InTurn:
    """For long pieces. Each is stored just before it attends, so the next may overwrite it."""

    def __init__(self, pieces: Sequence[Piece], offset: int) -> None:
        self._pieces, self._offset = pieces, offset
        self._masks: list[Tensor] = []

    def attend(self, query: Tensor, new: Layer, shared: Layer, unshared: Layer, scale: float) -> Tensor:
        self._masks = self._masks or list(self._causal_masks(query))
        outputs, first = [], 0
        for piece, mask in zip(self._pieces, self._masks, strict=True):
            span = slice(first, first := first + len(piece.tokens))
            for held, fresh in zip(unshared, new, strict=True):
                held[piece.slot, :, piece.start : piece.end] = fresh[:, span]
            keys, values = (
                seen[:, None].expand(-1, query.shape[1], -1, -1)
                for seen in _joined(shared, unshared, piece.slot, piece.end)
            )
            output = torch.nn.functional.scaled_dot_product_attention(
                query[:, :, span], keys, values, mask.to(query.device), scale=scale
            )
            outputs.append(output.permute(2, 0, 1, 3))
        return torch.cat(outputs)

    def _causal_masks(self, like: Tensor) -> Iterator[Tensor]:
        for piece in self._pieces:
            hidden = like.new_full((len(piece.tokens), self._offset + piece.end), -torch.inf)
            yield hidden.triu_(self._offset + piece.start + 1)


class _SideBySide:
    """For a step of decoding. The prefix is read from memory once, and not once for each sequence."""

    def __init__(self, pieces: Sequence[Piece], device: torch.device) -> None:
        sizes = torch.tensor([len(piece.tokens) for piece in pieces])
        rows = torch.arange(len(pieces)).repeat_interleave(sizes)
        firsts, starts = sizes.cumsum(0) - sizes, torch.tensor([piece.start for piece in pieces])
        columns = torch.arange(len(rows)) - firsts[rows]
        # In the grid of rows and columns, a shorter piece repeats its last token.
        grid = torch.minimum(torch.arange(int(sizes.max())), sizes[:, None] - 1)
        self._length = max(piece.end for piece in pieces)
        hidden = torch.arange(self._length) > (starts[:, None] + grid)[:, None, None, :, None]
        indexes = rows, columns, starts[rows] + columns, firsts[:, None] + grid, hidden
        self._indexes = [index.to(device) for index in indexes]

    def attend(self, query: Tensor, new: Layer, shared: Layer, unshared: Layer, scale: float) -> Tensor:
        rows, columns, places, grid, hidden = (index.to(query.device) for index in self._indexes)
        for held, fresh in zip(unshared, new, strict=True):
            held[rows, :, places] = fresh.transpose(0, 1)
        keys, values = (held[: len(grid), :, : self._length] for held in unshared)
        groups = (query.shape[1], -1)
        # Scores are in float32 whatever the dtype, as in torch's own attention.
        query = (query.float() * scale)[:, :, grid].permute(2, 0, 1, 3, 4).flatten(2, 3)
        scores = query @ keys.float().mT
        torch.unflatten(scores, 2, groups).masked_fill_(hidden, -torch.inf)
        if shared:
            scores = torch.cat([scores, torch.einsum("rhqf,htf->rhqt", query, shared[0].float())], dim=-1)
        weights = scores.softmax(dim=-1).to(values.dtype)
        output = weights[..., : self._length] @ values
        if shared:
            output += torch.einsum("rhqt,htf->rhqf", weights[..., self._length :], shared[1])
        return torch.unflatten(output, 2, groups)[rows, :, :, columns]


def _joined(shared: Layer, unshared: Layer, slot: int, length: int) -> Layer:
    kept = tuple(held[slot, :, :length] for held in unshared)
    return tuple(torch.cat(pair, dim=1) for pair in zip(shared, kept, strict=True)) if shared else kept


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, *args: Any, attend: Any = None, **kwargs: Any
) -> Any:
    if attend is None:  # The model is called in the ordinary way.
        return AttentionInterface()["sdpa"](module, query, key, value, *args, **kwargs)
    scale = kwargs.get("scaling") or query.shape[-1] ** -0.5
    return attend(query[0], (key[0], value[0]), scale).flatten(1, 2)[None], None


AttentionInterface.register(ATTENTION, _attention)
AttentionMaskInterface.register(ATTENTION, AttentionMaskInterface()["sdpa"])
