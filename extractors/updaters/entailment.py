"""The default updater. The wording decides where it can, and an entailment model confirms the rest."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Annotated

from pydantic import Field

from memsys import Change, Context, Memory, usage
from memsys.backends.held import is_older
from memsys.models import defaults
from memsys.statements.claims import Claim, Words, all_words, claims_of
from memsys.statements.languages.detection import OTHER, UNDERSTOOD
from memsys.statements.languages.english import ENGLISH

from .base import BuiltInUpdater
from .relations import goes_with, is_comparable, replaced_values, verdict
from .remainder import what_is_left, with_new_amount
from .revisions import revision

Share = Annotated[float, Field(ge=0, le=1)]
_Ended = dict[str, Words]

_MOST_DOUBTS = 3  # For each new memory, since each costs a call of the entailment model.
_SURE = 0.8
_NEAR, _SAME = 0.6, 0.85  # Cosines.


class EntailmentUpdater(BuiltInUpdater):
    """A memory ends only if a later one about the same person and attribute rules it out."""

    def __init__(
        self,
        context: Context,
        embedder: str = defaults.SMALL_EMBEDDER,
        model: str = defaults.ENTAILMENT_MODEL,
        min_similarity: Share = 0.4,
    ) -> None:
        super().__init__(context, embedder, model)
        self._min_similarity = min_similarity
        self._reads_any_language = model != defaults.ENTAILMENT_MODEL

    def _compare(self, new: Memory) -> list[Change]:
        claims = claims_of(new.value)
        if any(claim.language is OTHER for claim in claims):
            usage.count("language_not_understood")
            _warn_of_language()
            return [Change("add", new)]
        related = self._index.related(new)
        if ended := self._ended(new, related) or self._switched_from(new):
            if len(ended) == 1 and claims[0].holds and not is_older(new, ended[0][0]):
                new = with_new_amount(ended[0][0], new)
            changes = [Change("modify", new, old.id) for old, _ in ended]
            outdated = {
                text: words for old, over in ended if is_older(new, old) for text, words in over.items()
            }
            rests = [what_is_left(old, over) for old, over in ended if not is_older(new, old)]
            return [*changes, *chain(*rests), *(what_is_left(new, outdated) if outdated else ())]
        # "I dropped my tablet" implies "I own a tablet", and is no better way to say it.
        tells_a_state = not any(claim.cue == "also" or claim.has(claim.language.event) for claim in claims)
        for old in related[:_MOST_DOUBTS]:
            if self._says_all_of(old, new):
                return [Change("retain", new, old.id)]
            may_refine = tells_a_state and not is_older(new, old) and not is_a_guess(new, old)
            if may_refine and self._says_all_of(new, old):
                return [Change("modify", new, old.id)]
        return [Change("add", new)]

    def _ended(self, new: Memory, related: Sequence[Memory]) -> list[tuple[Memory, _Ended]]:
        """Each memory that conflicts with the new one, and what is over of whichever was said first."""
        sure: dict[Memory, _Ended] = {}
        alone: dict[Memory, _Ended] = {}
        doubts = []
        for old in related:
            if is_a_guess(new, old):
                continue
            earlier, later = self._index.claims[old.id], claims_of(new.value)
            if is_older(new, old):
                earlier, later = later, earlier
            for first, second in ((first, second) for first in earlier for second in later):
                if not (found := verdict(first, second)):
                    continue
                named = replaced_values(first, second) if second.holds else frozenset(second.words)
                if found == "if contradicted":
                    doubts.append((old, first, second, named))
                else:
                    (sure if found == "ends" else alone).setdefault(old, {})[first.text] = named
            if not (old in sure or old in alone or any(old is one[0] for one in doubts)):
                # As one claim, so that the entailment model reads the whole statement.
                whole = replace(later[0], text=old.value if is_older(new, old) else new.value)
                for first in earlier:
                    if (found := revision(first, later)) == "if alone":
                        alone.setdefault(old, {})[first.text] = first.numbers or first.names
                    elif found:
                        doubts.append((old, first, whole, frozenset(first.words[-1:])))
        if len(alone) == 1 and not sure:
            sure = alone
        for old, first, second, named in doubts[:_MOST_DOUBTS]:
            # A new way of doing something takes the place of one old way.
            if not (sure and second.holds) and self._contradicts(first, second, self._min_similarity):
                sure.setdefault(old, {})[first.text] = named
        for old, over in list(sure.items()):
            for other, claim in () if is_older(new, old) else self._going_with(old, over):
                sure.setdefault(other, {})[claim.text] = frozenset()
        return list(sure.items())

    def _going_with(self, old: Memory, over: _Ended) -> Iterator[tuple[Memory, Claim]]:
        """What other memories claim about a thing that has just been replaced."""
        for other in self._index.related(old):
            for claim in self._index.claims[other.id]:
                ended = (first for first in self._index.claims[old.id] if first.text in over)
                if other != old and any(goes_with(claim, first, over[first.text]) for first in ended):
                    yield other, claim

    def _switched_from(self, new: Memory) -> list[tuple[Memory, _Ended]]:
        """A change that shares no word with what it replaces, as in "I have switched to the tram"."""
        claims = claims_of(new.value)
        if (
            new.type == "indirect"
            or not claims
            or claims[0].cue != "switch"
            or not all(c.holds for c in claims)
        ):
            return []
        later = claims[-1]
        for old, _ in self._index.nearest(new.value, new.speaker)[:1]:
            least = self._min_similarity * (0.5 if old.label == new.label != "UNMAPPED" else 1)
            for earlier in self._index.claims[old.id]:
                is_apart = earlier.values and later.values and earlier.values.keys().isdisjoint(later.values)
                is_open = (
                    is_comparable(earlier, later)
                    and earlier.holds
                    and not is_apart
                    and not is_older(new, old)
                )
                if (
                    is_open
                    and not set(earlier.words) <= all_words(claims)
                    and self._contradicts(earlier, later, least)
                ):
                    return [(old, {earlier.text: frozenset()})]
        return []

    def _contradicts(self, earlier: Claim, later: Claim, least_cosine: float) -> bool:
        # Entailment models call any two unrelated facts a contradiction, so the topic must match first.
        cosine = self._index.similarity(later.text, earlier.text)
        if not self._can_infer(earlier, later):
            return cosine >= _NEAR and (later.cue == "switch" or earlier.holds != later.holds)
        if cosine < least_cosine:
            return False
        pairs = [(earlier.text, later.text), (later.text, earlier.text)]
        return bool(self._entailment.probabilities(pairs, "contradiction").max() > _SURE)

    def _says_all_of(self, fuller: Memory, other: Memory) -> bool:
        ours = claims_of(fuller.value)
        theirs = [claim for claim in claims_of(other.value) if all_words([claim])]
        if len(theirs) != 1:
            return False
        [claim] = theirs
        alike = [one for one in ours if one.standing == claim.standing]
        if claim.cue == "also" and claim.has("another|second|other"):
            return False
        if any(one.words == claim.words or _has_same_values(one, claim) for one in alike):
            return True
        if not alike or not (claim.names | claim.numbers) <= all_words(alike) or not claim.holds:
            return False
        is_within = set(claim.words) <= all_words(alike)
        if not self._can_infer(alike[0], claim):
            return is_within and self._index.similarity(fuller.value, other.value) >= _SAME
        if not is_within and self._index.similarity(fuller.value, other.value) < _SAME:
            return False
        pairs = [(fuller.value, other.value), *([] if is_within else [(other.value, fuller.value)])]
        return bool(self._entailment.probabilities(pairs, "entailment").min() > _SURE)

    def _can_infer(self, one: Claim, other: Claim) -> bool:
        return self._reads_any_language or one.language is other.language is ENGLISH


def is_a_guess(new: Memory, old: Memory) -> bool:
    """An inference does not overrule what the user said."""
    return new.type == "indirect" and old.type == "direct"


def _has_same_values(fuller: Claim, other: Claim) -> bool:
    """As "I live in Oslo" and "I am based in Oslo" have."""
    valued = {word for value in other.values.values() for word in value}
    is_covered = bool(other.values) and all(
        fuller.values.get(name) == value for name, value in other.values.items()
    )
    return (
        is_covered
        and len(set(other.words) - valued - set(fuller.words)) <= 1
        and other.names <= all_words([fuller])
    )


@cache
def _warn_of_language() -> None:
    logging.getLogger("memsys").warning(
        "Some memories are in none of the languages that the updater understands (%s). They are kept, and "
        "never replace or are replaced. With a capable model, updater=llm reads any language.",
        ", ".join(language.name for language in UNDERSTOOD),
    )
