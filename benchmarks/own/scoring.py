"""Scores on the user's own gold. Texts match as in AlpsBench's `semantic_f1`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from memsys import Embedder, Memory, Output, Score, words

from ..matching import MIN_COSINE, Wanted, action_accuracy, f1, semantic_f1
from ..ranking import evidence_scores, rank_scores
from .timeline import Changes, Question

_DEPTH = 10


def state_scores(embedder: Embedder, case: Changes, memories: Sequence[Memory]) -> list[Score]:
    old, gone = (
        {memory.id: memory.value for memory in case.before},
        {change.target for change in case.changes},
    )
    wanted = [Wanted("retention", value) for key, value in old.items() if key not in gone]
    for change in (change for change in case.changes if change.action != "delete"):
        stale = old.get(change.target or "")
        wanted.append(Wanted("addition" if stale is None else "modification", change.memory.value, stale))
    gold, final = [item.value for item in wanted], [memory.value for memory in memories]
    scores = [Score("semantic_f1", semantic_f1(embedder, gold, final) if gold else float(not final))]
    if not case.before:
        return scores
    outcomes = action_accuracy(embedder, wanted, final)
    to_kept = embedder.similarity(final, gold).max(axis=1, initial=0)
    for change in (change for change in case.changes if change.action == "delete"):
        to_deleted = embedder.similarity([change.memory.value], final)[0]
        lingers = ((to_deleted >= MIN_COSINE) & (to_deleted > to_kept)).any()
        # A store that holds nothing has not deleted anything.
        outcomes.append(("deletion", float(not lingers and bool(final or not gold))))
    return [*(Score("action_accuracy", credit, action) for action, credit in outcomes), *scores]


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
