from collections.abc import Sequence
from typing import get_args

from pydantic import BaseModel

from memsys import Action, Change, Context, Failure, Memory, Message, few_shot, object_schema, usage
from memsys.models import defaults

from .base import BuiltInUpdater

_PROMPT = few_shot(
    "You keep a user's memories up to date. Choose what the new statement does.\n"
    "add: it is about something or someone else, or both can be true; target is null. When unsure, add.\n"
    "retain: the target memory already says it.\n"
    "modify: it replaces the target memory, which is no longer true.\n"
    "delete: the user asks to forget the target memory.",
    {
        "Memories:\n0. Keeps bees\n1. Walks to work\nNew: Takes the tram to work now": {
            "action": "modify",
            "target": 1,
        },
        "Memories:\n0. Is afraid of moths\nNew: Is afraid of lifts": {"action": "add", "target": None},
        "Memories:\n0. Has asthma\n1. Reads poetry\nNew: Is asthmatic": {"action": "retain", "target": 0},
        "Memories:\n0. Rents a barge\nNew: Their aunt rents a chalet": {"action": "add", "target": None},
    },
)


class _Choice(BaseModel):
    action: Action
    target: int | None = None


class ModelUpdater(BuiltInUpdater):
    """The language model sees the most similar memories, and chooses an action and its target."""

    def __init__(
        self,
        context: Context,
        embedder: str = defaults.SMALL_EMBEDDER,
        adapter: str | None = None,
        model: str | None = None,
    ) -> None:
        super().__init__(context, embedder, defaults.ENTAILMENT_MODEL)
        self._model = context.language_model(model)
        self._adapter = self._model.fetch_adapter(adapter)

    def _compare(self, new: Memory) -> list[Change]:
        shown = [old for old, _ in self._index.nearest(new.value, new.speaker)]
        choice = self._ask(new, shown) if shown else _Choice(action="add")
        if choice.action == "add":
            return [Change("add", new)]
        if choice.target is None or not 0 <= choice.target < len(shown):
            usage.count("bad_operation")
            return [Change("add", new)]
        # "I can't stand jogging now" ends a liking, but is itself worth keeping.
        if choice.action == "delete":
            usage.count("delete_kept_as_modify")
            return [Change("modify", new, shown[choice.target].id)]
        return [Change(choice.action, new, shown[choice.target].id)]

    def _ask(self, new: Memory, shown: Sequence[Memory]) -> _Choice:
        listing = "\n".join(f"{number}. {old.value}" for number, old in enumerate(shown))
        schema = object_schema(action={"enum": get_args(Action)}, target={"enum": [None, *range(len(shown))]})
        messages = [*_PROMPT, Message("user", f"Memories:\n{listing}\nNew: {new.value}")]
        try:
            return self._model.generate_json(messages, schema, _Choice, 40, adapter=self._adapter)
        except Failure as failure:
            usage.report(failure)
            return _Choice(action="add")
