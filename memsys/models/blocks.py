"""Cuts a list of texts into blocks, so that a store can keep an index of them piece by piece.

Where a block ends depends only on the two texts before that place (content-defined chunking). So adding or
erasing a text changes one block, and any stretch of the list has the same inner blocks as the whole.
"""

import hashlib
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

MEAN_TEXTS = 256

_ODD = np.uint64(0x9E3779B97F4A7C15)  # As in Fibonacci hashing.


class Block(NamedTuple):
    """A piece of an index."""

    value: bytes
    calls: Sequence[bytes] = ()
    """If the value is cached results of one size, end to end, their keys. A store then holds them once."""


Build = Callable[[Sequence[str]], Block]


def split(texts: Sequence[str]) -> Iterator[tuple[bytes | None, Sequence[str]]]:
    """Each block's hash and texts. The first and the last have no hash, since they may be incomplete."""
    encoded = [text.encode(errors="surrogatepass") for text in texts]
    sums = np.fromiter(map(zlib.crc32, encoded), np.uint64, len(encoded))
    # A CRC is linear, so its own bits hardly vary among texts that are written from one template.
    mixed = ((sums[:-1] << 32 | sums[1:]) * _ODD >> 32) * _ODD >> 32
    ends = (np.flatnonzero(mixed % MEAN_TEXTS == 1) + 2).tolist()
    for start, end in pairwise([0, *ends, None]):
        if start and end:
            joined = b"\xff".join(encoded[start:end])  # UTF-8 never has this byte.
            yield hashlib.sha256(joined).digest(), texts[start:end]
        elif edge := texts[start:end]:
            yield None, edge
