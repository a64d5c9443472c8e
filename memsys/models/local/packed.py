"""Runs a model without padding, and computes shared prefixes once (prefix caching)."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor

from memsys.models.batching import Continued, Tokens, common_length
from memsys.models.local.attention import Kernels, Layer, Piece
from memsys.models.local.kv_cache import ATTENTION, KvCache, Prefix

_KEPT_PREFIXES = 6
_KEPT_TOKENS = 8192
_LOGIT_ROWS = 64  # A softmax over all of a pass's logits at once would take hundreds of megabytes.


class ChunkSizes(NamedTuple):
    """In tokens."""

    free: int
    """A pass takes about as long as this many, however few it is given."""
    block: int
    """A pass attends in blocks of this many, which skips most of what the causal mask hides."""
    most: int
    """In one pass."""


CPU_CHUNKS = ChunkSizes(32, 256, 1024)
GPU_CHUNKS = ChunkSizes(256, 2048, 2048)


class Packed:
    def __init__(self, model: Any, chunks: ChunkSizes, kernels: Kernels) -> None:
        model.set_attn_implementation(ATTENTION)
        self._model, self._chunks, self.kernels = model, chunks, kernels
        self._kept: dict[tuple[str | None, tuple[int, ...]], Prefix] = {}

    def batch(self, prefix: Tokens, adapter: str | None, size: int, capacity: int) -> "PackedBatch":
        return PackedBatch(self._kv_cache(self._prefix(prefix, adapter), size, capacity), size, self._chunks)

    def logprobs(self, prefix: Tokens, adapter: str | None, texts: Sequence[Continued]) -> list[float]:
        """In sorted order, each text overwrites the one before from where the two differ."""
        pieces, total = [], 0
        path: list[int] = []  # For each token of the last text, where it stands among all that are read.
        last: Tokens = ()
        asked: dict[int, list[tuple[int, int]]] = {}  # By that place: whose next token is wanted, and which.
        for number in sorted(range(len(texts)), key=lambda number: texts[number].read):
            text = texts[number]
            known = common_length(last, last := text.read)
            pieces.append(Piece(0, known, last[known:]))
            path[known:] = range(total, total := total + len(last) - known)
            for place, token in zip(path[len(text.prompt) - 1 :], text.continuation, strict=False):
                asked.setdefault(place, []).append((number, token))
        kv_cache = self._kv_cache(self._prefix(prefix, adapter), 1, max(piece.end for piece in pieces))
        sums = [0.0] * len(texts)
        for places, logits in _read(kv_cache, pieces, sorted(asked), self._chunks):
            wanted = [(row, *ask) for row, place in enumerate(places) for ask in asked[place]]
            rows, numbers, tokens = map(list, zip(*wanted, strict=True))
            logprobs = logits.float().log_softmax(dim=-1)[rows, tokens].tolist()
            for number, logprob in zip(numbers, logprobs, strict=True):
                sums[number] += logprob
        return sums

    def forget(self) -> None:
        self._kept.clear()

    def _kv_cache(self, prefix: Prefix, size: int, capacity: int) -> KvCache:
        return KvCache(self._model, self.kernels, prefix, size, capacity)

    def _prefix(self, tokens: Tokens, adapter: str | None) -> Prefix:
        """Computed once, also across calls: the latest few are kept and extended."""
        if not tokens:
            return Prefix()
        if (key := (adapter, tuple(tokens))) in self._kept:
            self._kept[key] = self._kept.pop(key)
            return self._kept[key]
        layers, known = self._nearest(tokens, adapter)
        room = _KEPT_TOKENS - len(tokens)
        while self._kept and (
            len(self._kept) >= _KEPT_PREFIXES or sum(len(held) for _, held in self._kept) > room
        ):
            del self._kept[next(iter(self._kept))]
        kv_cache = self._kv_cache(Prefix(), 1, len(tokens))
        kv_cache.start_with(layers, known)
        list(_read(kv_cache, [Piece(0, known, tokens[known:])], [], self._chunks))
        self._kept[key] = kv_cache.as_prefix()
        return self._kept[key]

    def _nearest(self, tokens: Tokens, adapter: str | None) -> tuple[list[Layer], int]:
        """The kept prefix that has most of these tokens, and how many it has."""
        common = {key: common_length(key[1], tokens) for key in self._kept if key[0] == adapter}
        nearest = max(common, key=common.__getitem__, default=None)
        return (list(self._kept[nearest].layers), common[nearest]) if nearest else ([], 0)


class _Row(NamedTuple):
    prompt: tuple[int, ...]
    length: int


class PackedBatch:
    """A sequence can join as soon as another has left."""

    def __init__(self, kv_cache: KvCache, size: int, chunks: ChunkSizes) -> None:
        self._kv_cache, self._size, self._chunks = kv_cache, size, chunks
        self._rows: list[_Row] = []
        self._first_logits: dict[tuple[int, ...], Tensor] = {}

    @property
    def room(self) -> int:
        free = self._size - len(self._rows)
        return free if 8 * free >= self._size else 0  # Joining costs a pass, so a few join together.

    @property
    def reach(self) -> int:
        return max(1, self._chunks.free // max(1, len(self._rows)))

    def join(self, prompts: Sequence[Tokens]) -> Tensor:
        """Several samples of one prompt read it once: the later ones copy it from the first."""
        first = len(self._rows)
        self._rows += [_Row(tuple(prompt), len(prompt)) for prompt in prompts]
        sources = {row.prompt: slot for slot, row in reversed(list(enumerate(self._rows)))}
        if pieces := [Piece(slot, 0, prompt) for prompt, slot in sources.items() if slot >= first]:
            lasts = [end - 1 for end in accumulate(len(piece.tokens) for piece in pieces)]
            logits = torch.cat([rows for _, rows in _read(self._kv_cache, pieces, lasts, self._chunks)])
            self._first_logits |= {tuple(p.tokens): row for p, row in zip(pieces, logits, strict=True)}
        joined = enumerate(self._rows[first:], first)
        self._kv_cache.copy(
            {slot: sources[row.prompt] for slot, row in joined if sources[row.prompt] != slot}
        )
        return torch.stack([self._first_logits[row.prompt] for row in self._rows[first:]])

    def step(self, tokens: Sequence[Tokens]) -> Tensor:
        pieces = [Piece(slot, self._rows[slot].length, unread) for slot, unread in enumerate(tokens)]
        self._rows = [_Row(row.prompt, piece.end) for row, piece in zip(self._rows, pieces, strict=True)]
        return self._kv_cache.step(pieces)

    def keep(self, positions: Sequence[int]) -> Sequence[int]:
        """The last sequences fill the gaps, so that few are moved."""
        self._kv_cache.clear([slot for slot in range(len(self._rows)) if slot not in positions])
        late = [position for position in positions if position >= len(positions)]
        order = [slot if slot in positions else late.pop() for slot in range(len(positions))]
        self._kv_cache.copy({slot: source for slot, source in enumerate(order) if source != slot})
        self._rows = [self._rows[source] for source in order]
        return order


def _read(
    kv_cache: KvCache, pieces: Iterable[Piece], wanted: Sequence[int], chunks: ChunkSizes
) -> Iterator[tuple[list[int], Tensor]]:
    """The wanted places among all the pieces' tokens, and their logits, a few at a time."""
    done = 0
    for batch in _passes(pieces, chunks):
        size = sum(len(piece.tokens) for piece in batch)
        places = [place for place in wanted if done <= place < done + size]
        logits = kv_cache.read(batch, [place - done for place in places], chunks.block)
        done += size
        for start in range(0, len(places), _LOGIT_ROWS):
            yield places[start : start + _LOGIT_ROWS], logits[start : start + _LOGIT_ROWS]


def _passes(pieces: Iterable[Piece], chunks: ChunkSizes) -> Iterator[list[Piece]]:
    batch: list[Piece] = []
    room = chunks.most
    for slot, start, tokens in pieces:
        while tokens:
            size = min(len(tokens), room)
            batch.append(Piece(slot, start, tokens[:size]))
            start, tokens, room = start + size, tokens[size:], room - size
            if not room:
                yield batch
                batch, room = [], chunks.most
    if batch:
        yield batch
