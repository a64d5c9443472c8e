"""What `memsys train updater` wrote: a cross-encoder decides where the default updater would only add."""

from pathlib import Path

from memsys import Change, Context, Memory
from memsys.backends.held import Held
from memsys.statements.claims import claims_of
from memsys.statements.languages.detection import OTHER
from memsys.training.card import model_folder

from .entailment import EntailmentUpdater, Share
from .pairs import RELATIONS, with_quotation

_CANDIDATES = 4


class TrainedUpdater(EntailmentUpdater):
    def __init__(
        self, context: Context, folder: Path, min_probability: Share = 0.5, rules: bool = True
    ) -> None:
        super().__init__(context)
        self._classifier = context.pair_scorer(str(model_folder(folder, "updater")[0]))
        self._min_probability, self._rules = min_probability, rules
        self._said: dict[str, str] = {}

    def merge(self, new: Memory, held: Held) -> list[Change]:
        self._said = held.said
        return super().merge(new, held)

    def _compare(self, new: Memory) -> list[Change]:
        added = [Change("add", new)]
        is_understood = all(claim.language is not OTHER for claim in claims_of(new.value))
        if self._rules and is_understood and (changes := super()._compare(new)) != added:
            return changes
        nearest = [old for old, _ in self._index.nearest(new.value, new.speaker, _CANDIDATES)]
        # What one turn has said does not replace itself.
        if not (candidates := [old for old in nearest if set(old.evidence).isdisjoint(new.evidence)]):
            return added
        text = with_quotation(
            new.value, next((self._said[id] for id in new.evidence if id in self._said), "")
        )
        pairs = [(old.value, text) for old in candidates]
        chances = {relation: self._classifier.probabilities(pairs, relation) for relation in RELATIONS}
        ends = chances["replaces"] + chances["forgets"]
        if ends[best := int(ends.argmax())] >= self._min_probability:
            is_request = chances["forgets"][best] > chances["replaces"][best]
            return [Change("delete" if is_request else "modify", new, candidates[best].id)]
        if chances["same"][best := int(chances["same"].argmax())] >= self._min_probability:
            return [Change("retain", new, candidates[best].id)]
        return added
