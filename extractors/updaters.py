"""Two ways to decide what a new memory does to the ones already held."""

from collections.abc import Sequence
from typing import Annotated, get_args

import numpy as np
from pydantic import BaseModel, Field

from memsys import (
    FORGET,
    Action,
    Change,
    Context,
    Embedder,
    Failure,
    Memory,
    Message,
    few_shot,
    object_schema,
    usage,
)
from memsys.backends.heuristics import asks_to_forget
from memsys.models import defaults
from memsys.models.encoders import Vectors

from . import labels

Share = Annotated[float, Field(ge=0, le=1)]

_CANDIDATES = 3


def _asks_to_forget(memory: Memory) -> bool:
    return memory.label == FORGET or asks_to_forget(memory.value)


class _Neighbours:
    """Keeps the vectors in one matrix: to gather them for each decision would dominate a long history."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._rows: dict[str, int] = {}
        self._matrix: Vectors = np.zeros((0, 0), np.float32)

    def nearest(self, new: Memory, current: Sequence[Memory]) -> list[tuple[Memory, float]]:
        """The most similar memories about the same person, with their cosines."""
        if not (candidates := [old for old in current if old.speaker == new.speaker]):
            return []
        unseen = list({old.value: None for old in candidates if old.value not in self._rows})
        vector, *others = self._embedder.exact.queries([new.value, *unseen])
        for text, other in zip(unseen, others, strict=True):
            if (row := len(self._rows)) == len(self._matrix):
                self._matrix = np.resize(self._matrix, (2 * row + 1, len(other)))
            self._rows[text], self._matrix[row] = row, other
        cosines = (self._matrix[: len(self._rows)] @ vector)[[self._rows[old.value] for old in candidates]]
        return [(candidates[n], float(cosines[n])) for n in np.argsort(-cosines, kind="stable")[:_CANDIDATES]]


def repeated(new: Memory, current: Sequence[Memory]) -> Change | None:
    value = new.value.casefold()
    for old in current:
        if old.value.casefold() == value and old.speaker == new.speaker:
            return Change("retain", new, old.id)
    return None


class EntailmentUpdater:
    """Among similar memories, an entailment model finds the one that a new memory repeats or contradicts."""

    def __init__(
        self,
        context: Context,
        embedder: str = defaults.SMALL_EMBEDDER,
        model: str = defaults.ENTAILMENT_MODEL,
        min_similarity: Share = 0.4,
    ) -> None:
        self._neighbours = _Neighbours(context.embedder(embedder))
        self._entailment = context.pair_scorer(model)
        self._min_similarity = min_similarity

    def decide(self, new: Memory, current: Sequence[Memory]) -> Change:
        if change := repeated(new, current):
            return change
        for old, cosine in self._neighbours.nearest(new, current):
            # Entailment models call any two unrelated facts a contradiction, so the topic must match first.
            same_label = old.label == new.label != labels.UNMAPPED
            if cosine < self._min_similarity * (0.5 if same_label else 1):
                continue
            if _asks_to_forget(new):
                return Change("delete", new, old.id)
            pairs = [(old.value, new.value), (new.value, old.value)]
            already_known, more_specific = self._entailment.probabilities(pairs, "entailment") > 0.5
            if already_known:
                return Change("retain", new, old.id)
            if more_specific or self._entailment.probabilities(pairs, "contradiction").mean() > 0.5:
                return Change("modify", new, old.id)
        return Change("add", new)


_PROMPT = few_shot(
    "You keep a user's memories up to date. Choose what the new statement does.\n"
    "add: it is about something else; target is null.\n"
    "retain: the target memory already says it.\n"
    "modify: it replaces the target memory, which is no longer true.\n"
    "delete: the user asks to forget the target memory.",
    {
        "Memories:\n0. Keeps bees\n1. Walks to work\nNew: Takes the tram to work": {
            "action": "modify",
            "target": 1,
        },
        "Memories:\n0. Rents a barge\nNew: Forget that they rent a barge": {"action": "delete", "target": 0},
        "Memories:\n0. Has asthma\n1. Reads poetry\nNew: Is asthmatic": {"action": "retain", "target": 0},
        "Memories:\n0. Collects stamps\nNew: Has twin daughters": {"action": "add", "target": None},
    },
)


class _Choice(BaseModel):
    action: Action
    target: int | None = None


class ModelUpdater:
    """The language model sees the most similar memories, and chooses an action and its target."""

    def __init__(
        self,
        context: Context,
        embedder: str = defaults.SMALL_EMBEDDER,
        adapter: str | None = None,
        model: str | None = None,
    ) -> None:
        self._model = context.language_model(model)
        self._neighbours = _Neighbours(context.embedder(embedder))
        self._adapter = self._model.fetch_adapter(adapter)

    def decide(self, new: Memory, current: Sequence[Memory]) -> Change:
        if change := repeated(new, current):
            return change
        shown = [old for old, _ in self._neighbours.nearest(new, current)]
        choice = self._ask(new, shown) if shown else _Choice(action="add")
        if choice.action == "add":
            return Change("add", new)
        if choice.target is None or not 0 <= choice.target < len(shown):
            usage.count("bad_operation")
            return Change("add", new)
        if choice.action == "delete" and not _asks_to_forget(new):
            # "I can't stand jogging now" ends a liking, but is itself worth keeping.
            usage.count("delete_kept_as_modify")
            return Change("modify", new, shown[choice.target].id)
        return Change(choice.action, new, shown[choice.target].id)

    def _ask(self, new: Memory, shown: Sequence[Memory]) -> _Choice:
        listing = "\n".join(f"{number}. {old.value}" for number, old in enumerate(shown))
        statement = f"(to forget) {new.value}" if new.label == FORGET else new.value
        schema = object_schema(action={"enum": get_args(Action)}, target={"enum": [None, *range(len(shown))]})
        messages = [*_PROMPT, Message("user", f"Memories:\n{listing}\nNew: {statement}")]
        try:
            return self._model.generate_json(messages, schema, _Choice, 40, adapter=self._adapter)
        except Failure as failure:
            usage.report(failure)
            return _Choice(action="add")
