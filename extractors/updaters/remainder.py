"""What still holds of a memory that says several things, once one of them has ended."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import regex

from memsys import Change, Memory, stable_id
from memsys.statements.claims import Claim, Words, claims_of, stems

from .relations import measured

_AMOUNT = regex.compile(r"\d+(?:[.,]\d+)*")


def what_is_left(old: Memory, ended: Mapping[str, Words]) -> list[Change]:
    """`ended` has, for the text of each claim that is over, the words of it that were named."""
    left = []
    for claim in claims_of(old.value):
        text = _without_item(claim, ended[claim.text]) if claim.text in ended else claim.text
        # "I have changed jobs" only announces the claim beside it.
        only_announces = (
            claim.holds and claim.has(claim.language.switch) and not (claim.values or claim.names)
        )
        if text and claim.words and not only_announces:
            left.append(_standing_alone(claim, text, old.value))
    memories = (replace(old, id=stable_id(old.id, text), value=text) for text in left)
    return [Change("add", memory) for memory in memories]


def with_new_amount(old: Memory, new: Memory) -> Memory:
    """ "75 mg now" does not say of what, so it takes the words of the memory that it replaces."""
    before, after = (_AMOUNT.findall(memory.value) for memory in (old, new))
    [earlier, *more], [later, *others] = claims_of(old.value), claims_of(new.value)
    if more or others or len(before) != 1 or len(after) != 1 or not measured(later) < measured(earlier):
        return new
    evidence = tuple(dict.fromkeys((*old.evidence, *new.evidence)))
    return replace(new, value=_AMOUNT.sub(after[0], old.value), evidence=evidence)


def _without_item(claim: Claim, named: Collection[str]) -> str:
    """The rest of a list such as "allergic to nuts and fish", or of "a nurse at Mercy". Else nothing."""
    language = claim.language
    first, *items = regex.split(language.list_break, claim.text.rstrip(".!。"))
    staying = [item for item in items if set(named).isdisjoint(stems(language, item))]
    if values := [value for value in claim.values.values() if not value.isdisjoint(named)]:
        rest = _without_value(claim, values[0])
        return rest if any(one.values or one.has("with (?:my|our)") for one in claims_of(rest)) else ""
    if not items:
        return ""
    if len(staying) < len(items):
        kept = [first, *staying] if not set(stems(language, first)[-1:]) <= set(named) else []
        return ", ".join(kept)
    # The first item stands behind the verb that all of them share.
    size = len(staying[0].split()) if language.is_spaced else len(staying[0])
    pieces = first.split(" ") if language.is_spaced else list(first)
    lead, item = pieces[:-size], pieces[-size:]
    joint = " " if language.is_spaced else ""
    if not lead or set(named).isdisjoint(stems(language, joint.join(item))):
        return ""
    return joint.join([*lead, ", ".join(staying)])


def _without_value(claim: Claim, value: Words) -> str:
    """The preposition before it goes too."""
    kept: list[str] = []
    for word in claim.text.split():
        if value.isdisjoint(stems(claim.language, word)):
            kept.append(word)
        else:
            while kept and not stems(claim.language, kept[-1]):
                kept.pop()
    return " ".join(kept)


def _standing_alone(claim: Claim, text: str, whole: str) -> str:
    language = claim.language
    if (
        whole.startswith(text[:12])
        or language.has(language.first_person, text)
        or language.has(language.subject, text)
    ):
        return text[0].upper() + text[1:]
    someone = language.pattern(language.subject).search(whole)
    is_own = language.has(language.first_person, whole) and not text[0].isdigit()
    text = f"{someone[0]} {text}" if someone and claim.subject else language.pronoun * is_own + text
    return text[0].upper() + text[1:]
