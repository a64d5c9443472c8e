"""Benchmarks of extraction alone: one session, and the memories that it should leave."""

from collections.abc import Mapping, Sequence

from memsys import Benchmark, Change, Context, Episode, Memory, Observe, Output, Probe, Score, Turn

from .faithful import FAITHFUL_F1, FaithfulMatcher, faithful_f1
from .matching import SEMANTIC_F1, semantic_f1


class SessionsBenchmark(Benchmark):
    stages = ("extraction",)
    metric_descriptions: Mapping[str, str] = {
        "faithful_f1": FAITHFUL_F1,
        "semantic_f1": SEMANTIC_F1,
    }

    def __init__(self, context: Context) -> None:
        self._matcher = FaithfulMatcher(context)
        self.headlines = {"extraction": "faithful_f1"}

    def score(self, probe: Probe, output: Output) -> list[Score]:
        gold, found = ([memory.value for memory in side] for side in (probe.ideal or (), output.memories))
        return [
            Score("faithful_f1", faithful_f1(self._matcher, gold, found)),
            Score("semantic_f1", semantic_f1(self._matcher.embedder, gold, found)),
        ]


def session_episode(
    key: str, user: str, turns: Sequence[Turn], gold: Sequence[Memory], telltales: Sequence[str] = ()
) -> Episode:
    observe = Observe(turns, changes=tuple(Change("add", memory) for memory in gold))
    return Episode(user, (observe, Probe(key, "extraction", ideal=tuple(gold))), tuple(telltales))
