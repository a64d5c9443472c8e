from collections.abc import Callable, Mapping

from memsys import Context, Memory
from memsys.evaluation.benchmark import Episode, Observe, Output, Probe, Selection

from .items import Case, ItemsBenchmark, as_memories, as_turns
from .release import Release
from .rows import ExtractionGold, ExtractionInput

_COMMON_LABELS = ("UNMAPPED", "Thoughts/Curiosity", "Preferences/Interaction_Preferences")


class Extraction(ItemsBenchmark):
    """AlpsBench task 1: what is worth remembering from a real conversation."""

    track = "task1"

    def __init__(self, context: Context, selection: Selection) -> None:
        release = Release(selection)
        rows = release.read(self.track, ExtractionInput, ExtractionGold)
        super().__init__(context, release)
        episodes = []
        for row in selection.sample(rows, lambda row: row.user):
            case = Case(row.gold.memory_items if row.gold else None, as_turns(row.id, row.input.dialogue))
            ideal = None if case.gold is None else as_memories(row.id, case.gold)
            episodes.append(
                Episode(row.user, (Observe(case.turns), Probe(row.id, "extraction", ideal=ideal, gold=case)))
            )
        self.episodes = episodes

    def shortcuts(self) -> Mapping[str, Callable[[Probe], Output]]:
        # The paper's matcher accepts a pair on its label alone.
        same = [Memory(label, "The user", label=label, confidence=0.7) for label in _COMMON_LABELS]
        return {"same_three_items": lambda probe: Output(same)}
