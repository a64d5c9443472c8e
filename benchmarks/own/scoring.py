"""Scores of searches and answers, against the user's own gold."""

from collections import Counter

import numpy as np

from memsys import Embedder, Output, Score, words

from ..matching import MIN_COSINE, f1
from ..ranking import evidence_descriptions, evidence_scores, rank_descriptions, rank_scores
from .timeline import Question

_DEPTH = 10
RECALL_METRICS = rank_descriptions((1, _DEPTH), "a memory with the answer") | evidence_descriptions(_DEPTH)


def recall_scores(embedder: Embedder, question: Question, output: Output) -> list[Score]:
    best = output.memories[:_DEPTH]
    cosines = embedder.similarity([memory.value for memory in best], [*question.wanted, *question.rivals])
    to_wanted = cosines[:, : len(question.wanted)].max(axis=1)
    # "Lives in Cork" is close to "Lives in Lima", but closer to the memory that this has replaced.
    says_it = (to_wanted >= MIN_COSINE) & (to_wanted >= cosines.max(axis=1))
    if not question.asked.memory:  # The gold is a turn, and another turn may be very like it.
        says_it &= np.array([not memory.evidence for memory in best], bool)
    # To cite every turn must not be a way to hit every time.
    cites_it = [0 < len(m.evidence) <= 2 * len(set(m.evidence) & set(question.evidence)) for m in best]
    ranks = rank_scores((said or cited for said, cited in zip(says_it, cites_it, strict=True)), (1, _DEPTH))
    is_traced = question.evidence and output.cites_turns
    return [*ranks, *evidence_scores(output.memories, question.evidence, _DEPTH)] if is_traced else ranks


def word_f1(answer: str, gold: str) -> float:
    given, wanted = (
        Counter(w for w in words(text) if w not in ("a", "an", "the")) for text in (answer, gold)
    )
    return f1((given & wanted).total(), wanted.total(), given.total())
