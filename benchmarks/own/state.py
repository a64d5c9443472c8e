"""Scores of what a store holds after a chat, against the user's own gold."""

from collections.abc import Iterator, Sequence

from memsys import Memory, Output, Score, sentences

from ..faithful import FaithfulMatcher, faithful_f1
from ..matching import semantic_f1
from .timeline import Changes


def state_scores(matcher: FaithfulMatcher, case: Changes, output: Output, tags: Sequence[str]) -> list[Score]:
    gold, final = case.after, [memory.value for memory in output.memories]
    scores = [
        Score("faithful_f1", faithful_f1(matcher, gold, final) if gold else float(not final)),
        Score("semantic_f1", semantic_f1(matcher.embedder, gold, final) if gold else float(not final)),
    ]
    actions = list(_actions(matcher, case, output)) if case.before else []
    # It is the mean of its groups, so a tag's group would enter that mean. Each tag gets a metric instead.
    by_tag = [f"action_accuracy[{tag}]" for tag in dict.fromkeys(tags) if tag != "all"]
    return [
        *(Score("action_accuracy", credit, action) for action, credit in actions),
        *scores,
        *(Score(metric, credit, action) for metric in by_tag for action, credit in actions),
    ]


def _actions(matcher: FaithfulMatcher, case: Changes, output: Output) -> Iterator[tuple[str, float]]:
    """The action that each gold memory needed, and the credit that the store earns for it."""
    gold, final = case.after, [memory.value for memory in output.memories]
    contents = _Contents(matcher, case, output.memories)
    yield from (("retention", float(is_held)) for is_held in contents.holds_kept())

    # Keeping everything is not updating. Only new memories pay for it, since the old ones are truly retained.
    credit = min(1.0, len(gold) / len(final)) if final else 0.0
    paired = matcher.pairing(gold, final)
    old = {memory.id: memory.value for memory in case.before}
    for row, change in enumerate(case.writes, len(case.kept)):
        if (stale := old.get(change.target or "")) is None:
            yield "addition", credit * (row in paired)
        else:
            yield "modification", credit * (row in paired and not contents.holds_ended(stale))

    earlier = None if output.earlier is None else _Contents(matcher, case, output.earlier)
    for value in (change.memory.value for change in case.changes if change.action == "delete"):
        # To lack a memory is not to have deleted it: the store may never have had it, or have lost all.
        had_it = earlier is None or earlier.holds_ended(value)
        yield "deletion", float(had_it and not contents.holds_ended(value) and bool(final or not gold))


class _Contents:
    """Which gold memories a store holds in any form: alone, inside a longer text, or in the user's words."""

    def __init__(self, matcher: FaithfulMatcher, case: Changes, memories: Sequence[Memory]) -> None:
        self._matcher, self._case = matcher, case
        self._texts = [
            text for memory in memories for text in dict.fromkeys([memory.value, *sentences(memory.value)])
        ]

    def holds_kept(self) -> list[bool]:
        paired = self._matcher.pairing(self._case.after, self._texts)
        return [
            row in paired or self._source(value) in self._texts for row, value in enumerate(self._case.kept)
        ]

    def holds_ended(self, value: str) -> bool:
        """A text that is nearer to a current gold memory stands for that one, however like the old it is."""
        gold = self._case.after
        if (source := self._source(value)) in self._texts and source not in gold:
            return True
        # A store may reword the user's sentence, and still be far from the memory's words.
        forms = [value] if source is None or source in gold else [value, source]
        to_gold = self._matcher.similarity(gold, self._texts).max(axis=0, initial=0)
        return bool((self._matcher.similarity(forms, self._texts) > to_gold).any())

    def _source(self, value: str) -> str | None:
        """The sentence in which the user stated it. It may be too unlike the memory to match it."""
        said = [sentence for text in self._case.sources.get(value, ()) for sentence in sentences(text)]
        return said[self._matcher.embedder.similarity([value], said).argmax()] if said else None
