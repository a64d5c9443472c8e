from collections.abc import Callable, Mapping
from pathlib import Path

from memsys import Context, Episode, Memory, Observe, Output, Probe, Selection, sha256

from .changes import gold_changes
from .items import Case, ItemsBenchmark, as_memories, as_turns
from .release import Release, by_id
from .rows import ExtractionGold, ExtractionInput, TeacherRow

# The paper's matcher accepts a pair on its label alone, and these labels are the commonest.
_SAME_THREE = (
    Memory("1", "Interested in", "direct", "UNMAPPED", 0.7),
    Memory("2", "Curious about", "indirect", "Thoughts/Curiosity", 0.7),
    Memory("3", "Prefers", "direct", "Preferences/Interaction_Preferences", 0.7),
)


class Extraction(ItemsBenchmark):
    """AlpsBench task 1: what is worth remembering from a real conversation."""

    track = "task1"
    stages = ("extraction",)
    shortcut_descriptions: Mapping[str, str] = {
        "same_three_items": "Stores the same three empty phrases under common labels for every user.",
    }

    def __init__(self, context: Context, selection: Selection, teacher: Path | None = None) -> None:
        """With a `teacher`, a training learns that file's predictions. They are still scored by the gold."""
        release = Release(selection)
        taught = by_id(teacher.expanduser(), TeacherRow) if teacher else None
        rows = release.read(self.track, ExtractionInput, ExtractionGold)
        super().__init__(context, release)
        episodes = []
        for row in selection.sample(rows, lambda row: row.user):
            case = Case(row.gold.memory_items if row.gold else None, as_turns(row.id, row.input.dialogue))
            ideal = None if case.gold is None else as_memories(row.id, case.gold)
            changes = gold_changes(row.id, case)
            if taught is not None:
                items = taught[row.id].items() if row.id in taught else None
                changes = gold_changes(row.id, Case(items, case.turns))
            observe = Observe(case.turns, changes=changes)
            episodes.append(Episode(row.user, (observe, Probe(row.id, "extraction", ideal=ideal, gold=case))))
        self.episodes = episodes
        if teacher:
            self.data = {**self.data, "alpsbench/teacher": sha256(teacher.expanduser())}
            self.licence = f"{self.licence}, and the terms of the model that wrote {teacher.name}"
        self.headlines = {"extraction": "faithful_f1"}

    def shortcuts(self) -> Mapping[str, Callable[[Probe], Output]]:
        return {"same_three_items": lambda probe: Output(_SAME_THREE)}
