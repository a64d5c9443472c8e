"""Samples that show how a stage loses. A gain from gold is not enough: the reader may have guessed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from memsys.analysis.evidence import gold_found, shared_terms, store_at
from memsys.logs.samples import QUERY_STAGES, Sample, Stage
from memsys.records import Memory

_EXAMPLES = 3


@dataclass(frozen=True)
class Example:
    without: Sample
    with_gold: Sample | None
    """The same probe with gold at the stage. The reader has no gold."""
    gold: list[Memory]
    stored: list[Memory] | None
    """What `without` could recall from, if the log says."""
    finding: str
    """What went wrong, as far as the log shows."""


Candidate = tuple[Sample, Sample | None, list[Memory]]
"""A sample without gold and with it, and its gold memories."""


def clear_examples(
    stages: list[Stage], candidates: Iterable[Candidate], samples: Sequence[Sample]
) -> list[Example]:
    """The first that show a fault at these stages, one for each of a few users. No stages is the reader."""
    episodes: dict[tuple[str, str], list[Sample]] = {}
    for sample in samples:
        episodes.setdefault((sample.system, sample.episode), []).append(sample)
    by_user: dict[str, Example] = {}
    for without, with_gold, gold in candidates:
        if without.user in by_user or without.failure:
            continue
        is_query = without.stage in QUERY_STAGES
        stored = store_at(without, episodes[without.system, without.episode]) if is_query else None
        if finding := _finding(stages, without, with_gold, gold, stored):
            memories = [*without.memories, *(stored or ())] if is_query and with_gold else []
            if memories and not any(memory.evidence for memory in memories):
                finding += " Its memories cite no turns, so a reworded one would not be recognised."
            by_user[without.user] = Example(without, with_gold, gold, stored, finding)
            if len(by_user) == _EXAMPLES:
                break
    return list(by_user.values())


def _finding(
    stages: list[Stage],
    without: Sample,
    with_gold: Sample | None,
    gold: Sequence[Memory],
    stored: Sequence[Memory] | None,
) -> str | None:
    if without.stage not in QUERY_STAGES:
        return "What it holds differs from the gold." if with_gold else "Even the gold does not score fully."
    recalled = gold_found(without.memories, gold)
    if with_gold is None:
        return "It had the gold evidence, and still lost points." if recalled == len(gold) > 0 else None
    if not (recalled_with_gold := gold_found(with_gold.memories, gold)):
        return None
    held = None if stored is None else gold_found(stored, gold)
    if recalled >= recalled_with_gold:
        extra = {m.value for m in without.memories} - {m.value for m in with_gold.memories}
        if "update" in stages and any(shared_terms(text, without.query, gold) for text in extra):
            return "It recalled the gold evidence, but in other words or along with a competing memory."
        return None
    if held is not None and held <= recalled:
        if stages == ["retrieval"]:
            return None
        where = "was never stored" if stages == ["extraction"] else "is not in its store"
        return f"{'Part of the' if held else 'The'} gold evidence {where}."
    if "retrieval" not in stages:
        return None
    was_stored = held is not None or stages == ["retrieval"]
    subject = f"{'Part of the' if recalled else 'The'} gold evidence"
    return f"{subject} was {'stored, but ' if was_stored else ''}not recalled."
