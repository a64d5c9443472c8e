"""What a reader learns from: each question twice, with the memory that answers it and without."""

import random
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from memsys.evaluation.benchmark import Episode, Probe
from memsys.io.text import terms
from memsys.protocols import CountsTokens
from memsys.readers.budget import fit, tokens
from memsys.records import Memory, ReaderInput

_DISTRACTORS = (0, 0, 1, 2)
_DRAWN = 12
_SHARE_EMPTY = 0.1
_SHARE_NEAR = 0.5  # Hard negatives, so that a reader cannot get by on matching the question's subject.


class Question(NamedTuple):
    user: str
    probe: Probe
    gold: tuple[Memory, ...]
    replies: tuple[str, ...]
    """The right one first. There are more if it is a choice."""


class Pair(NamedTuple):
    informed: ReaderInput
    uninformed: ReaderInput
    replies: tuple[str, ...]


def questions(episodes: Iterable[Episode]) -> Iterator[Question]:
    for episode in episodes:
        for probe in episode.probes:
            if probe.stage == "generation" and probe.ideal and not probe.session and _replies(probe):
                yield Question(episode.user, probe, probe.ideal, _replies(probe))


def _replies(probe: Probe) -> tuple[str, ...]:
    if probe.expected in probe.options:
        return tuple(dict.fromkeys([probe.expected, *probe.options]))
    return probe.choices or ((probe.gold_answer,) if probe.gold_answer else ())


def pairs(
    asked: Sequence[Question], is_short: bool, reader: CountsTokens, budget: int, seed: int
) -> Iterator[Pair]:
    """Of one source's training questions, those whose gold memories fit in the budget.

    The two of a pair have the same distractors, so the number of memories does not tell them apart.
    """
    generator = random.Random(seed)
    by_user: dict[str, list[Question]] = {}
    for question in asked:
        by_user.setdefault(question.user, []).append(question)

    def given(probe: Probe, memories: Sequence[Memory]) -> ReaderInput:
        kept = fit(reader, list(dict.fromkeys(memories)), budget)
        return probe.reader_input(generator.sample(kept, len(kept)), is_short)

    for question in asked:
        if tokens(reader, question.gold) > budget:
            continue
        # The user's own first: they contradict nothing, and name the same people.
        others = _others(question, by_user[question.user], generator) or _others(question, asked, generator)
        wrong: Sequence[Memory] = ()
        if others:
            wrong = others.pop(0 if generator.random() < _SHARE_NEAR else generator.randrange(len(others)))
        # The farthest from the question, since a near one of another user may contradict the gold.
        distractors = [memories[0] for memories in others[::-1][: generator.choice(_DISTRACTORS)]]
        lacking = [] if generator.random() < _SHARE_EMPTY else [*wrong, *distractors]
        probe = question.probe
        yield Pair(given(probe, [*question.gold, *distractors]), given(probe, lacking), question.replies)


def _others(
    question: Question, pool: Sequence[Question], generator: random.Random
) -> list[tuple[Memory, ...]]:
    """The gold memories of a few other questions, from the nearest question to the farthest."""
    gold, wanted = {memory.value for memory in question.gold}, set(terms(question.probe.query))
    drawn = [
        other
        for other in generator.sample(pool, min(len(pool), _DRAWN))
        if other.probe.query != question.probe.query and gold.isdisjoint(m.value for m in other.gold)
    ]
    drawn.sort(key=lambda other: -len(wanted.intersection(terms(other.probe.query))))
    return [other.gold for other in drawn]
