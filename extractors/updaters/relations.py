"""Whether a later claim ends an earlier one, as far as their wording tells. In doubt, both hold."""

from collections.abc import Iterable
from typing import Literal

from memsys.statements.claims import SLOT, Claim, Words, attribute_nouns, stems
from memsys.statements.languages.detection import OTHER

Verdict = Literal["ends", "if contradicted", "if alone"] | None
"""The second needs an entailment model to agree. The third holds if no other memory fits as well."""

_COUNTRIES = (
    "argentina|australia|austria|belgium|brazil|canada|chile|china|colombia|denmark|egypt|england|finland"
    "|france|germany|greece|hungary|india|indonesia|ireland|israel|italy|japan|kenya|korea|mexico|netherlands"
    "|new zealand|nigeria|norway|peru|poland|portugal|romania|russia|scotland|south africa|spain|sweden"
    r"|switzerland|thailand|turkey|uk|ukraine|us|usa|united \w+|vietnam|wales|europe|asia|africa|california"
    "|texas|florida|deutschland|österreich|schweiz|belgique|suisse|españa|méxico|中国|日本|美国"
)
_FEW_WORDS = 3
WISHES = r"allerg\w+|afraid|scared|miss(?:es)?|interested|过敏|アレルギー"


def verdict(old: Claim, new: Claim) -> Verdict:
    if not is_comparable(old, new):
        return None
    if old.attitude and new.attitude:
        return _taste(old, new)
    if old.holds and not new.holds:
        return _denied(old, new)
    if not old.holds:
        return _taken_up_again(old, new) if new.holds else None
    if new.cue == "also":
        return None
    if any(_takes_place(attribute, old, new) for attribute in old.values.keys() & new.values.keys()):
        return "ends"
    return _other_number(old, new) or _other_way(old, new)


def is_comparable(old: Claim, new: Claim) -> bool:
    """Whether both are about the same person and the present, in a language that is understood."""
    if OTHER in (old.language, new.language) or not (old.is_present and new.is_present):
        return False
    if old.subject == new.subject:
        # "My sister lives in Ghent" and "my sister lives in Tartu" may be two sisters.
        return not new.is_one_of_several or new.has_changed or not new.holds
    # "My dog Rex has died" is about "I have a dog called Rex".
    is_gone = new.has(new.language.death) and new.subject <= {*old.words, *old.subject}
    is_named = bool(old.subject and new.subject) and bool(old.subject & new.subject & (old.names | new.names))
    return is_gone or is_named or bool(_slots(old.values) & _slots(new.values))


def goes_with(other: Claim, ended: Claim, values: Words) -> bool:
    """Whether it is about a car or a phone that has just been replaced, as "my Volvo needs tyres" is."""
    is_a_thing = any(ended.values.get(thing) == values for thing in ("car", "phone"))
    is_current = other.holds and other.is_present and not (other.attitude or other.has(other.language.event))
    return is_a_thing and is_current and other.subject == ended.subject and values <= set(other.words)


def replaced_values(old: Claim, new: Claim) -> Words:
    shared = (name for name in old.values.keys() & new.values.keys() if _takes_place(name, old, new))
    return frozenset(word for name in shared for word in old.values[name])


def liking(claim: Claim) -> int:
    return claim.attitude if claim.holds else -claim.attitude


def _taste(old: Claim, new: Claim) -> Verdict:
    before, after = set(old.words), set(_core(new))
    if liking(old) == liking(new) or not before & after:
        return None
    if after <= before or (before <= after and new.has_changed and not new.has(new.language.condition)):
        return "ends"
    return "if contradicted" if new.has_changed and old.words[-1] in after else None


def _denied(old: Claim, new: Claim) -> Verdict:
    """To have sold a piano is not to dislike pianos, and to dislike Oslo is not to have left it."""
    if new.attitude or (new.values.keys() - old.values.keys() - _slots(new.values) and old.values):
        return None
    held, gone = {*old.words, *old.subject}, set(_core(new))
    if (old.attitude or old.has(WISHES)) and not new.has(WISHES):
        return None
    if not gone:
        return "ends" if new.subject and new.has(new.language.death) else None
    if new.mentions & old.values.keys():  # "I quit my job", where the job is known by its name.
        gone -= attribute_nouns(new.language, new.text)
        if not gone:
            return "ends" if new.polarity == "ends" else "if contradicted"
    is_bare_denial = new.polarity == "denies" and len(gone) == 1 and old.values and not new.values
    if (
        gone <= held
        and gone <= old.names | old.numbers
        and old.language.is_spaced
        and not any(gone & value for value in old.values.values())
    ):
        # To have left Oslo changes nothing about having studied there, or coming from there.
        if old.has(old.language.event) or "from" in held or gone <= old.numbers or old.values:
            return None
        return "ends" if len(held - gone) <= 1 and new.polarity == "ends" else "if contradicted"
    if gone <= held:
        return "if contradicted" if is_bare_denial or len(held - gone) > _FEW_WORDS else "ends"
    if new.polarity != "ends" or new.has(new.language.condition):
        return None
    if (old.words and set(old.words) <= gone) or any(value <= gone for value in old.values.values()):
        return "ends"
    return "if contradicted" if _core(new)[-1] in held and not (new.names - old.names) else None


def _taken_up_again(old: Claim, new: Claim) -> Verdict:
    denied, affirmed = set(_core(old)), set(new.words)
    if not denied or old.attitude or new.attitude or new.has(WISHES) != old.has(WISHES):
        return None
    if denied == affirmed:
        return "ends"
    is_back = denied <= affirmed and (new.cue or len(affirmed - denied) <= _FEW_WORDS)
    return "if contradicted" if is_back and not old.has(old.language.condition) else None


def _takes_place(attribute: str, old: Claim, new: Claim) -> bool:
    before, after = old.values[attribute], new.values[attribute]
    language, has_changed = new.language, new.has_changed
    if before <= after or (after <= before and not has_changed):
        return False
    # Without a capital, "I go by train" gives no name and "I work at a standing desk" no employer.
    is_proper = (
        bool(after & new.names)
        or _has_number(after)
        or not new.text[0].isupper()
        or language.capitalises_nouns
    )
    if attribute in ("home", "name") and not is_proper:
        return False
    is_doubtful = attribute in language.ambiguous or (attribute == "employer" and not is_proper)
    is_part_time = attribute in ("employer", "job") and new.has(language.condition)
    if (is_doubtful or is_part_time) and not has_changed:
        return False
    if attribute == "home":  # A street, its town and their country can all be true.
        is_alike = _has_number(before) == _has_number(after) and old.has(_COUNTRIES) == new.has(_COUNTRIES)
        return (is_alike and not before & after) or (has_changed and not after <= before)
    if not attribute.startswith(SLOT):
        return True
    match = language.pattern(language.slot).search(new.text)
    slot = match["slot"] if match else ""
    kinds = {
        "number" if _has_number(v) or v <= c.numbers else "name" if v & c.names else "words"
        for v, c in ((before, old), (after, new))
    }
    is_single = language.has(language.only_one, slot)
    if kinds == {"words"}:  # "My dog is brown" and "my dog is old" both hold.
        is_person = bool(new.subject) and not language.capitalises_nouns and language.is_spaced
        return is_single and not is_person
    if len(kinds) > 1:
        return is_single and not new.subject and has_changed
    return has_changed or is_single or not (language.has(language.several, slot) or new.subject)


def _other_number(old: Claim, new: Claim) -> Verdict:
    """Another dose replaces a dose, but another order number is another order."""
    if not old.numbers or not new.numbers or old.numbers <= new.numbers or new.numbers < old.numbers:
        return None
    language, has_changed = new.language, new.has_changed
    before, after = measured(old), measured(new)
    is_event = new.has(language.event) and not new.has(language.switch)
    if is_event or not before & after:
        return None
    if before == after:
        return "ends" if has_changed or new.has(language.measure) else None
    return (
        "if alone"
        if has_changed and (after < before or (before < after and not new.has(language.condition)))
        else None
    )


def measured(claim: Claim) -> set[str]:
    """What its numbers are of."""
    language = claim.language
    telling = stems(language, language.without(f"{language.dosing}|{language.switch}", claim.text))
    return set(claim.words).intersection(telling) - claim.numbers


def _other_way(old: Claim, new: Claim) -> Verdict:
    """As with "I take the bus to work" and "I cycle to work now"."""
    if not new.has_changed or (old.values.keys() | new.values.keys()) - _slots({**old.values, **new.values}):
        return None
    language = new.language
    if new.cue == "now" and (
        (old.has(language.several) and new.has(language.several)) or new.has(language.event)
    ):
        return None
    before, after = set(old.words), set(new.words)
    return "if contradicted" if before & after and not before <= after and not after <= before else None


def _core(claim: Claim) -> tuple[str, ...]:
    """Without the reason or the date of an ending."""
    reason = claim.language.pattern(claim.language.reason).search(claim.text)
    if not reason or (claim.polarity == "denies" and not claim.attitude and reason[0].lower() != "because"):
        return claim.words
    told = set(stems(claim.language, claim.text[: reason.start()]))
    return tuple(word for word in claim.words if word in told) or claim.words


def _slots(attributes: Iterable[str]) -> set[str]:
    return {attribute for attribute in attributes if attribute.startswith(SLOT)}


def _has_number(words: Words) -> bool:
    return any(word[0].isdigit() for word in words)
