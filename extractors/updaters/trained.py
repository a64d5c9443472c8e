"""What `memsys train updater` wrote: a cross-encoder decides where the default updater would only add."""

from collections.abc import Sequence
from pathlib import Path

from memsys import Change, Context, Memory
from memsys.backends.held import Held
from memsys.statements.claims import Claim, claims_of
from memsys.statements.languages.detection import OTHER
from memsys.training.card import model_folder

from .entailment import EntailmentUpdater, Share, is_a_guess
from .pairs import with_quotation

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
        added, claims = [Change("add", new)], claims_of(new.value)
        has_rules = self._rules and all(claim.language is not OTHER for claim in claims)
        if has_rules and (changes := super()._compare(new)) != added:
            return changes
        nearest = [old for old, _ in self._index.nearest(new.value, new.speaker, _CANDIDATES)]
        # What one turn has said does not replace itself.
        candidates = [old for old in nearest if set(old.evidence).isdisjoint(new.evidence)]
        candidates = [old for old in candidates if not is_a_guess(new, old)]
        if has_rules:
            candidates = [old for old in candidates if _may_end(self._index.claims[old.id], claims)]
        if not candidates:
            return added
        said = next((self._said[key] for key in new.evidence if key in self._said), "")
        pairs = [(old.value, with_quotation(new.value, said)) for old in candidates]
        replaces, forgets, same = (
            self._classifier.probabilities(pairs, relation) for relation in ("replaces", "forgets", "same")
        )
        if has_rules:  # They know requests to forget, and repeats, better than it does.
            replaces, forgets, same = (
                replaces + forgets * any(not one.holds for one in claims),
                0 * forgets,
                0 * same,
            )
        if (ends := replaces + forgets)[best := int(ends.argmax())] >= self._min_probability:
            return [
                Change("delete" if forgets[best] > replaces[best] else "modify", new, candidates[best].id)
            ]
        old = candidates[best := int(same.argmax())]
        if same[best] > self._min_probability and _numbers(new) <= _numbers(old):
            return [Change("retain", new, old.id)]
        return added


def _may_end(old: Sequence[Claim], new: Sequence[Claim]) -> bool:
    """What happened long ago, is only planned, comes with "also" or is about somebody else ends nothing."""
    subjects = {claim.subject for claim in old}
    return any(
        (claim.is_present or not claim.holds) and claim.cue != "also" and claim.subject in subjects
        for claim in new
    )


def _numbers(memory: Memory) -> set[str]:
    return {number for claim in claims_of(memory.value) for number in claim.numbers}
