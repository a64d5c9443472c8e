"""Attention for sequences that are packed in one row: which keys each token sees, and the kernels for that.

Indexes are worked out once for a pass. So a layer takes as many operators for many sequences as for one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.attention import varlen

from memsys.models.batching import Tokens

Layer = tuple[Tensor, ...]
"""Keys and values, each with heads, tokens and features as its last axes."""

Indexes = NDArray[np.int64]

# Flash attention needs a copy of the prefix for each piece. Past this many copied keys, a mask is cheaper.
_MOST_COPIED_KEYS = 2**17


class Kernels(NamedTuple):
    """Those that only CUDA has, for half precision."""

    flash: bool = False
    wide_products: bool = False
    """Products of half-precision matrices that come out in float32."""


class Piece(NamedTuple):
    """Tokens that follow the prefix and the first `start` tokens of a slot, and replace what came after."""

    slot: int
    start: int
    tokens: Tokens

    @property
    def end(self) -> int:
        return self.start + len(self.tokens)


class Prefill:
    """For long pieces. It numbers the keys: the prefix's, then those that the slots held, then the new."""

    def __init__(
        self, pieces: Sequence[Piece], prefix: int, block: int, kernels: Kernels, device: torch.device
    ) -> None:
        held = {piece.slot: piece.start for piece in reversed(pieces)}
        paths: dict[int, Indexes] = {}  # For each slot, the numbers of its keys.
        total = prefix
        for slot, length in held.items():
            paths[slot] = np.arange(total, total := total + length)
        first_new, seen = total, []
        for slot, start, tokens in pieces:
            paths[slot] = np.append(paths[slot][:start], np.arange(total, total := total + len(tokens)))
            seen.append(np.append(np.arange(prefix), paths[slot]))
        numbers = np.concatenate(list(paths.values()))
        places = _places({slot: len(path) for slot, path in paths.items()})
        stored = np.vstack([places, numbers - first_new])[:, numbers >= first_new]
        self._held, self._stored = (torch.tensor(one, device=device) for one in (_places(held), stored))
        sizes = [len(piece.tokens) for piece in pieces]
        is_flash = kernels.flash and sum(map(len, seen)) <= total + _MOST_COPIED_KEYS
        self._kernel = _Flash(seen, sizes, device) if is_flash else _Masked(seen, sizes, block, device)

    def attend(self, query: Tensor, new: Layer, shared: Layer, unshared: Layer, scale: float) -> Tensor:
        slots, places = self._held.to(query.device)
        keys, values = (
            torch.cat([*shared[n : n + 1], held[slots, :, places].transpose(0, 1), new[n]], dim=1)
            for n, held in enumerate(unshared)
        )
        slots, places, tokens = self._stored.to(query.device)
        for held, fresh in zip(unshared, new, strict=True):
            held[slots, :, places] = fresh.transpose(0, 1)[tokens]
        return self._kernel.attend(query, keys, values, scale)


def _places(lengths: dict[int, int]) -> Indexes:
    """A row of slots and a row of positions, for the first tokens of each slot."""
    positions = np.concatenate([np.arange(length) for length in lengths.values()])
    return np.stack([np.repeat(list(lengths), list(lengths.values())), positions])


class _Masked:
    """Attends in blocks of tokens, each to just the keys that one of its tokens sees."""

    def __init__(
        self, seen: Sequence[Indexes], sizes: Sequence[int], block: int, device: torch.device
    ) -> None:
        pieces = np.repeat(np.arange(len(sizes)), sizes)
        own_keys = np.arange(len(pieces)) + seen[0][-sizes[0]]
        self._blocks = []
        for start in range(0, len(pieces), block):
            span = slice(start, start + block)
            rows, own = pieces[span] - pieces[start], own_keys[span]
            sees = np.zeros((rows[-1] + 1, own[-1] + 1), bool)
            for row, keys in zip(sees, seen[pieces[start] :], strict=False):
                row[keys[keys <= own[-1]]] = True
            needed = np.flatnonzero(sees.any(axis=0))
            by_piece, piece, key, last = (
                torch.tensor(one, device=device) for one in (sees[:, needed], rows, needed, own)
            )
            self._blocks.append((span, key, by_piece[piece] & (key <= last[:, None])))

    def attend(self, query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
        outputs = []
        for span, needed, mask in self._blocks:
            seen = (one.index_select(1, needed.to(query.device))[:, None] for one in (keys, values))
            key, value = (one.expand(-1, query.shape[1], -1, -1) for one in seen)
            output = torch.nn.functional.scaled_dot_product_attention(
                query[:, :, span], key, value, mask.to(query.device), scale=scale
            )
            outputs.append(output.permute(2, 0, 1, 3))
        return torch.cat(outputs)


class _Flash:
    """Each piece is a sequence of its own, whose queries are aligned with the end of its keys."""

    def __init__(self, seen: Sequence[Indexes], sizes: Sequence[int], device: torch.device) -> None:
        lengths = [len(keys) for keys in seen]
        self._seen = torch.tensor(np.concatenate(seen), device=device)
        self._bounds = [
            torch.tensor(np.cumsum([0, *one]), dtype=torch.int32, device=device) for one in (sizes, lengths)
        ]
        self._longest = max(sizes), max(lengths)

    def attend(self, query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
        seen = self._seen.to(query.device)
        of_queries, of_keys = (bounds.to(query.device) for bounds in self._bounds)
        output = varlen.varlen_attn(
            query.flatten(0, 1).transpose(0, 1).contiguous(),
            keys.transpose(0, 1).index_select(0, seen),
            values.transpose(0, 1).index_select(0, seen),
            of_queries,
            of_keys,
            *self._longest,
            scale=scale,
            window_size=(-1, 0),
            enable_gqa=True,
        )
        assert isinstance(output, Tensor)
        return torch.unflatten(output, 1, query.shape[:2])


class Step:
    """For a step of decoding. The prefix is read from memory once, and not once for each sequence."""

    def __init__(self, pieces: Sequence[Piece], kernels: Kernels, device: torch.device) -> None:
        sizes = np.array([len(piece.tokens) for piece in pieces])
        rows, columns = _places(dict(enumerate(sizes)))
        firsts, starts = sizes.cumsum() - sizes, np.array([piece.start for piece in pieces])
        # In the grid of rows and columns, a shorter piece repeats its last token.
        grid = np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)
        self._length = max(piece.end for piece in pieces)
        indexes = rows, columns, starts[rows] + columns, firsts[:, None] + grid, starts[:, None] + grid
        *self._indexes, last = (torch.tensor(index, device=device) for index in indexes)
        self._indexes.append(torch.arange(self._length, device=device) > last[:, None, None, :, None])
        self._is_wide = kernels.wide_products

    def attend(self, query: Tensor, new: Layer, shared: Layer, unshared: Layer, scale: float) -> Tensor:
        rows, columns, places, grid, hidden = (index.to(query.device) for index in self._indexes)
        for held, fresh in zip(unshared, new, strict=True):
            held[rows, :, places] = fresh.transpose(0, 1)
        keys, values = (held[: len(grid), :, : self._length] for held in unshared)
        groups = (query.shape[1], -1)
        query = (query * scale)[:, :, grid].permute(2, 0, 1, 3, 4).flatten(2, 3)
        scores = self._scores(query.flatten(0, 1), keys.flatten(0, 1)).view(*query.shape[:3], -1)
        torch.unflatten(scores, 2, groups).masked_fill_(hidden, -torch.inf)
        if shared:
            on_prefix = self._scores(query.transpose(0, 1).flatten(1, 2), shared[0])
            scores = torch.cat([scores, torch.unflatten(on_prefix, 1, (len(grid), -1)).transpose(0, 1)], -1)
        weights = scores.softmax(dim=-1).to(values.dtype)
        output = weights[..., : self._length] @ values
        if shared:
            output += torch.einsum("rhqt,htf->rhqf", weights[..., self._length :], shared[1])
        return torch.unflatten(output, 2, groups)[rows, :, :, columns]

    def _scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        """In float32, without a copy of the keys."""
        if self._is_wide:
            return torch.bmm(queries, keys.mT, out_dtype=torch.float32)
        rounded = torch.bmm(queries, keys.mT)
        if rounded.dtype == torch.float32:
            return rounded
        # Qwen2.5's scores reach thousands, which half precision cannot tell apart. This adds what was lost.
        return rounded.float().add_(torch.baddbmm(rounded, queries, keys.mT, beta=-1))
