"""What a system had stored when it was asked, and which of its memories bear on the gold."""

from collections.abc import Iterable, Sequence

from memsys.io.text import terms
from memsys.logs.samples import QUERY_STAGES, Sample
from memsys.records import Memory


def has_gold(memory: Memory, gold: Sequence[Memory]) -> bool:
    """Whether it cites a turn that a gold memory cites, or contains a gold memory's text."""
    return any(
        not set(one.evidence).isdisjoint(memory.evidence) or (one.value.strip() and one.value in memory.value)
        for one in gold
    )


def gold_found(memories: Sequence[Memory], gold: Sequence[Memory]) -> int:
    """How many of the gold memories these have."""
    return sum(any(has_gold(memory, [one]) for memory in memories) for one in gold)


def shared_terms(text: str, query: str, gold: Sequence[Memory]) -> int:
    """How close a text is to the subject of a query."""
    return len(set(terms(text)).intersection(terms(" ".join([query, *(one.value for one in gold)]))))


def store_at(sample: Sample, samples: Iterable[Sample]) -> list[Memory] | None:
    """`samples` are its benchmark's, in order. None if the log does not list the backend's memories."""
    held: dict[str, Memory] = {}
    is_listed = False
    for one in samples:
        if (one.system, one.seed, one.episode) == (sample.system, sample.seed, sample.episode):
            is_listed |= bool(one.stored or (one.held and one.stage in QUERY_STAGES))
            for key in one.dropped:
                held.pop(key, None)
            held |= {memory.id: memory for memory in one.stored}
            if one.id == sample.id:
                break
    return list(held.values()) if is_listed else None
