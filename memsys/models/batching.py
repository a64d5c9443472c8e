"""Decides which prompts share a prefix and which are computed together.

Costs are in prompt tokens. `overhead` is what one more batch costs: a batch is split only where that
saves more than this in repeated prefixes or in padding.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Tokens = Sequence[int]


class Continued(NamedTuple):
    """A text to score."""

    prompt: Tokens
    continuation: Tokens

    @property
    def read(self) -> tuple[int, ...]:
        """The last token is only predicted."""
        return (*self.prompt, *self.continuation[:-1])


def common_length(first: Tokens, second: Tokens) -> int:
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def prefix_groups(prompts: Sequence[Tokens], overhead: int) -> list[tuple[int, list[int]]]:
    """Pairs of a shared prefix's length and the positions of the prompts that start with it."""
    order = sorted(range(len(prompts)), key=lambda position: list(prompts[position]))
    shared = [common_length(prompts[a], prompts[b]) for a, b in pairwise(order)]
    # In sorted order a group is a run of neighbours; best[n] is the best grouping of the first n.
    best: list[tuple[int, int, int]] = [(0, 0, 0)]  # Tokens saved, start of the last group, its prefix.
    for end in range(1, len(order) + 1):
        prefix = len(prompts[order[end - 1]])
        choices = []
        for start in reversed(range(end)):
            if start < end - 1:
                prefix = min(prefix, shared[start])
            choices.append((best[start][0] + prefix * (end - start - 1) - overhead, start, prefix))
        best.append(max(choices))
    groups, end = [], len(order)
    while end:
        _, start, prefix = best[end]
        groups.append((prefix, order[start:end]))
        end = start
    return groups[::-1]


def length_batches(lengths: Sequence[int], size: int, max_tokens: int, overhead: int) -> Iterator[list[int]]:
    """Positions in batches of similar length, longest first so that a lack of memory shows early."""
    order = sorted(range(len(lengths)), key=lambda position: -lengths[position])
    while order:
        width = lengths[order[0]]
        most = min(len(order), size, max(1, max_tokens // width))
        saved, cut = max(((width - lengths[order[i]]) * (most - i), i) for i in range(most))
        end = cut if saved > overhead else most
        yield order[:end]
        order = order[end:]


def is_out_of_memory(error: Exception) -> bool:
    # Only CUDA has an exception class for it; MPS and the CPU allocator raise a plain RuntimeError.
    phrases = ("out of memory", "can't allocate memory", "not enough memory", "invalid buffer size")
    return isinstance(error, MemoryError) or any(phrase in str(error).lower() for phrase in phrases)


def halving(
    compute: Callable[[Sequence[Item]], Sequence[Result]],
    items: Sequence[Item],
    release: Callable[[Sequence[Item]], None],
) -> list[Result | None]:
    """Compute all items, in halves for as long as memory runs out. None for one that does not fit alone.

    A single item is tried twice, since it may fit once memory has been released.
    """
    for _ in range(2 if len(items) == 1 else 1):
        try:
            return list(compute(items))
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
        # Outside the handler, whose traceback would keep the failed batch's tensors alive.
        release(items)
    if len(items) == 1:
        return [None]
    half = len(items) // 2
    return halving(compute, items[:half], release) + halving(compute, items[half:], release)
