"""Metrics of evidence are n/a for a system that never cites turns. For any other, a miss scores 0."""

from collections.abc import Sequence
from dataclasses import replace

from memsys.logs.samples import Sample


def settle_citations(samples: Sequence[Sample]) -> tuple[list[Sample], list[str]]:
    """One system's samples on one benchmark with their final scores, and a note if any metric is n/a."""
    memories = [memory for sample in samples for memory in (*sample.memories, *sample.stored)]
    never_cites = memories and not any(memory.evidence for memory in memories)
    if not never_cites or all(sample.uncited_scores is None for sample in samples):
        return list(samples), []
    note = (
        f"n/a: {samples[0].system} has no metrics of evidence on {samples[0].benchmark}: its memories "
        "do not say which turns they came from, in `Memory.evidence`."
    )
    return list(map(_without_evidence, samples)), [note]


def _without_evidence(sample: Sample) -> Sample:
    if sample.uncited_scores is None:
        return sample
    return replace(
        sample, scores=[*(score for score in sample.scores if score.judged), *sample.uncited_scores]
    )
