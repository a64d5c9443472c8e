from collections.abc import Callable, Mapping, Sequence

from memsys import Context, Episode, Load, Memory, Observe, Output, Probe, Score, Selection

from . import metrics
from .changes import gold_changes
from .items import Case, ItemsBenchmark, as_memories, as_turns
from .release import Release
from .rows import Item, UpdateGold, UpdateInput


class Update(ItemsBenchmark):
    """AlpsBench task 2: given memories and a new dialogue, keep, add and change the right ones."""

    track = "task2"
    stages = ("update",)
    metric_descriptions: Mapping[str, str] = {
        **ItemsBenchmark.metric_descriptions,
        "action_accuracy": "The share of gold memories that were rightly kept, added or changed, with each "
        "of these actions weighted equally. Holding more memories than the gold lowers it.",
    }
    shortcut_descriptions: Mapping[str, str] = {
        "unchanged": "Ignores the new dialogue, and keeps the memories as they were.",
        "paste_by_position": "Copies the two user turns in which these dialogues always put their news, and "
        "drops the memory that is most like the dialogue's ending.",
    }

    def __init__(self, context: Context, selection: Selection) -> None:
        release = Release(selection)
        rows = release.read(self.track, UpdateInput, UpdateGold)
        super().__init__(context, release)
        episodes = []
        for row in selection.sample(rows, lambda row: row.user):
            turns = as_turns(row.id, row.input.new_dialogue)
            case = Case(row.gold.answer if row.gold else None, turns, row.input.memory)
            ideal = None if case.gold is None else as_memories(row.id, case.gold)
            probe = Probe(row.id, "update", ideal=ideal, gold=case)
            known = {item.value for item in case.before}
            news = None if ideal is None else tuple(memory for memory in ideal if memory.value not in known)
            load = Load(as_memories(row.id, case.before), as_turns(row.id, row.input.old_dialogue))
            observe = Observe(turns, news, gold_changes(row.id, case))
            episodes.append(Episode(row.user, (load, observe, probe)))
        self.episodes = episodes
        self.headlines = {"update": "action_accuracy"}

    def _score(self, case: Case, items: Sequence[Item]) -> list[Score]:
        outcomes = metrics.action_accuracy(self._embedder, case.before, case.gold or [], items)
        actions = [Score("action_accuracy", credit, action) for action, credit in outcomes]
        return [*actions, *super()._score(case, items)]

    def shortcuts(self) -> Mapping[str, Callable[[Probe], Output]]:
        return {
            "unchanged": lambda probe: Output(as_memories(probe.id, probe.gold.before)),
            "paste_by_position": self._paste_by_position,
        }

    def _paste_by_position(self, probe: Probe) -> Output:
        """The dialogues always end with the new fact, the contradiction and its confirmation."""
        memories = list(as_memories(probe.id, probe.gold.before))
        said = [turn for turn in probe.gold.turns if turn.role == "user"]
        if memories:
            ending = " ".join(turn.text for turn in said[-2:])
            del memories[self._embedder.similarity([ending], [memory.value for memory in memories]).argmax()]
        return Output([*memories, *(Memory.from_turn(turn, turn.text) for turn in said[-3:-1])])
