from memsys import Context, Episode, Memory, Selection, stable_id

from ..sessions import SessionsBenchmark, session_episode
from .forms import Form, disclosure, named_forms
from .release import Item, chosen_items, content_hash, read_items


class PrefEvalExtraction(SessionsBenchmark):
    """The session in which a PrefEval user implies a preference, and that preference as the gold memory."""

    licence = "CC BY-NC 4.0"
    notes = ("PrefEval's gold is the one preference, though a persona chat tells more about its user.",)

    def __init__(
        self, context: Context, selection: Selection, forms: str = "choice+persona", topics: str = "all"
    ) -> None:
        super().__init__(context)
        wanted_forms, items = named_forms(forms), read_items(selection.data)
        chosen = chosen_items(items, selection, topics)
        self.episodes = [_episode(item, form) for item in chosen for form in wanted_forms]
        self.data = {"prefeval/items": content_hash(items)}


def _episode(item: Item, form: Form) -> Episode:
    told = disclosure(item, form)
    evidence = tuple(turn.id for turn in told.evidence[:1])
    gold = Memory(stable_id(item.id), item.preference, evidence=evidence)
    return session_episode(f"{item.id}/{form}", item.id, told.turns, [gold], item.telltales)
