"""What has to be known of a language. Each field is a pattern, and one that is left out matches nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

import regex

_NOTHING = "(?!)"

CARS = (
    "audi|bmw|byd|chevrolet|chevy|citro[eë]n|dacia|fiat|ford|honda|hyundai|jeep|kia|lexus|mazda|mercedes"
    "|mitsubishi|nissan|opel|peugeot|polestar|porsche|prius|renault|saab|[sš]koda|subaru|suzuki|tesla|toyota"
    "|vauxhall|volkswagen|volvo|vw"
)
PHONES = r"iphone(?: ?\d+)?|pixel(?: ?\d+)?|fairphone|oneplus|nokia|motorola|xiaomi|huawei|galaxy ?[saz]\d*"
UNITS = "mg|mcg|µg|ml|iu|kg|kilos?|lbs?|cm|km"


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    stemmer: str = ""
    """Its name in Snowball."""
    stop_words: str = ""
    """Its list's name in bm25s."""
    is_spaced: bool = True
    capitalises_nouns: bool = False
    common: str = _NOTHING
    """Frequent words that tell it from other languages."""
    filler: str = _NOTHING
    """Further words that carry no fact."""
    numbers: str = _NOTHING
    """Those that are spelt out."""
    clause_break: str = ";"
    list_break: str = _NOTHING
    pronoun: str = ""
    """Put before a clause that has lost its subject."""

    # Whose words they are.
    first_person: str = _NOTHING
    speaker: str = _NOTHING
    """The speaker as the subject of a clause."""
    request: str = _NOTHING
    """How a sentence starts that gives the assistant a task, or is only about the conversation."""
    chatter: str = _NOTHING
    """Words of which a sentence may consist without saying anything."""
    supposed: str = _NOTHING
    fiction: str = _NOTHING
    fiction_over: str = _NOTHING
    second_person: str = _NOTHING
    pasting: str = _NOTHING
    """Announces text that is not the user's own."""
    yes: str = _NOTHING
    no: str = _NOTHING
    offer: str = _NOTHING
    """A question of the assistant's whose answer says nothing lasting."""
    promise: str = _NOTHING
    """What the assistant has done, or undertakes to do."""

    # What is claimed.
    subject: str = _NOTHING
    """The group `who` is someone other than the speaker."""
    affects_speaker: str = _NOTHING
    """Shows that a clause with another subject is about the speaker all the same."""
    only_one: str = _NOTHING
    """People and things of which a person has one."""
    slot: str = _NOTHING
    """As in "my `slot` is `value`"."""
    attributes: Mapping[str, str] = field(default_factory=dict)
    """Those with one value at a time, in the present tense. The group `value` holds it."""
    lead_in: str = _NOTHING
    """The only words with content that may stand between a subject and the wording of an attribute."""
    ambiguous: tuple[str, ...] = ()
    """The attributes whose wording may mean something else, so that only a told change replaces a value."""
    nouns: Mapping[str, str] = field(default_factory=dict)
    """What these attributes are called."""
    several: str = _NOTHING
    """What a person can have, do or suffer from several of."""
    measure: str = UNITS
    dosing: str = _NOTHING
    """Words around a quantity that do not tell what it is of."""
    reminder: str = _NOTHING
    """As "don't forget that", whose negation denies nothing."""
    negation: str = _NOTHING
    ending: str = _NOTHING
    not_ended: str = _NOTHING
    """An ending that is denied, or a denial of one occasion."""
    death: str = _NOTHING
    replaced: str = _NOTHING
    """The group `old` is what the rest of the clause takes the place of."""
    reason: str = _NOTHING
    """Starts a part of a clause that only explains or dates an ending."""
    condition: str = _NOTHING
    """Narrows an ending, as in "no more coffee after six"."""
    habitual: str = _NOTHING
    """Says how often."""
    likes: str = _NOTHING
    dislikes: str = _NOTHING
    unsettled: str = _NOTHING
    """Long past, only planned, or for a while."""
    once: str = _NOTHING
    """A single occasion, unless a change is told of."""
    event: str = _NOTHING
    also: str = _NOTHING
    now: str = _NOTHING
    switch: str = _NOTHING
    """Says outright that something has changed."""
    until: str = _NOTHING
    """The group `end` is when a state will be over."""
    months: tuple[str, ...] = ()

    # Taking back.
    forget: str = _NOTHING
    """A request, and no mere talk of forgetting. The group `topic` is what it is about."""
    forget_filler: str = _NOTHING
    """Words of such a topic that name nothing."""
    everything: str = _NOTHING

    def pattern(self, source: str) -> regex.Pattern[str]:
        return _compiled(source, self.is_spaced)

    def has(self, source: str, text: str) -> bool:
        return bool(self.pattern(source).search(text))

    def without(self, source: str, text: str) -> str:
        return str(self.pattern(source).sub(" ", text))


@cache
def _compiled(source: str, is_spaced: bool) -> regex.Pattern[str]:
    # A match may begin or end with a sign, but not inside a word.
    edge = r"(?!(?<=\w)\w)" if is_spaced else ""
    return regex.compile(f"{edge}(?:{source.replace(chr(39), '[’' + chr(39) + ']')}){edge}", regex.IGNORECASE)
