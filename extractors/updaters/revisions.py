"""Changes that are told in free words, or over several clauses. These rules read a statement as a whole."""

from collections.abc import Sequence

from memsys.statements.claims import SLOT, Claim, all_words, stems
from memsys.statements.languages.detection import OTHER

from .relations import WISHES, Verdict, liking, measured

_PERFECT = r"(?:has|have|'ve) (?:\w+ly )?(?:\w+(?:ed|en|wn)|lost|become|come|gone)|able to"


def revision(old: Claim, new: Sequence[Claim]) -> Verdict:
    if OTHER in (old.language, new[0].language) or not old.is_present or new[-1].cue == "also":
        return None
    if not all(claim.is_present for claim in new) or not _concerns(old, new):
        return None
    if old.numbers and any(claim.numbers for claim in new):
        return "if alone" if _gives_new_amount(old, new) else None
    if _names_a_successor(old, new):
        return "if alone"
    return "if contradicted" if _turns_against(old, new) else None


def _concerns(old: Claim, new: Sequence[Claim]) -> bool:
    """Someone else may do the changing, as in "the doctor has doubled my dose"."""
    subjects = {claim.subject for claim in new}
    if old.subject:
        return old.subject <= all_words(new) and not old.is_one_of_several
    is_about_speaker = any(claim.subject and claim.has(claim.language.affects_speaker) for claim in new)
    return is_about_speaker or all(subject <= set(old.words) for subject in subjects)


def _gives_new_amount(old: Claim, new: Sequence[Claim]) -> bool:
    language = old.language
    if old.numbers <= {number for claim in new if claim.holds for number in claim.numbers} or not old.holds:
        return False
    if not new[-1].has_changed or old.has(language.event):
        return False
    units = set(stems(language, " ".join(language.pattern(language.measure).findall(old.text))))
    before = measured(old)
    after = {word for claim in new if claim.holds for word in measured(claim)}
    # "40 mg of zinc" shares only its unit with "10 mg of ramipril". "5 mg at night" may be a second dose.
    if any(claim.has(language.condition) for claim in new) and old.has(language.condition):
        return False
    return bool((before - units) & after) or bool(after and after <= before)


def _names_a_successor(old: Claim, new: Sequence[Claim]) -> bool:
    """As in "I have a new dentist, she is called Bo"."""
    names = {name for claim in new if claim.holds for name in claim.names}
    if not new[-1].has_changed or not old.holds or not names or names & set(old.words):
        return False
    language = old.language
    for attribute, value in old.values.items():
        if not value & old.names:
            continue
        if attribute.startswith(SLOT):
            slot = language.pattern(language.slot).search(old.text)
            if (
                slot
                and language.has(language.only_one, slot["slot"])
                and set(attribute[len(SLOT) :].split()) <= all_words(new)
            ):
                return True
        elif (
            new[-1].cue == "switch"
            and attribute != "name"
            and any(attribute in claim.mentions for claim in new)
        ):
            return True
    return False


def _turns_against(old: Claim, new: Sequence[Claim]) -> bool:
    """It speaks of the very thing that the old claim is about, and not of another of its kind."""
    telling = stems(old.language, old.language.without(old.language.habitual, old.text))
    thing = [word for word in old.words if word in telling]
    if not thing or thing[-1] not in all_words(new) or old.values or old.numbers:
        return False
    if any(claim.has(claim.language.condition) and claim.cue == "" and not claim.attitude for claim in new):
        return False
    # "I dropped my phone" is only an incident, and "I used to hate it" agrees with liking it.
    if not any(claim.cue or claim.attitude or not claim.holds or claim.has(_PERFECT) for claim in new):
        return False
    if old.attitude and any(claim.attitude and liking(claim) == liking(old) for claim in new):
        return False
    # "I have no dog" says nothing against loving dogs, or being allergic to them.
    is_about_having = all(
        claim.polarity != "affirms" and len(claim.words) == 1 and not claim.attitude for claim in new
    )
    return not ((old.attitude or old.has(WISHES)) and is_about_having)
