"""A statement as claims: whose fact each is, about what, whether it holds, and when."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Literal

import regex
import Stemmer

from .languages.detection import language_of
from .languages.language import Language

Words = frozenset[str]
Cue = Literal["", "also", "now", "switch"]

SLOT = "slot:"
"""Opens the name of an attribute that the sentence itself names, as in "my bank is"."""

_WORD = regex.compile(
    r"\d+(?:[.,:]\d+)*|\p{Han}|[\p{Katakana}ー]+|[[\p{L}\p{M}]--[\p{Han}\p{Katakana}\p{Hiragana}]]+(?:\+\+|[+#])?|[$€£]",
    regex.V1,
)
_POSSESSIVE = regex.compile(r"['’]s\b")
_NAME = regex.compile(r"(?<=\w[^.!?]*[\s'’(-])(?:\p{Lu}|\p{Ll}(?=\p{Lu}))[\p{L}\p{M}]*|[\p{Katakana}ー]{2,}")
# The lists of stop words have these, but they tell two facts apart.
_TELLING = frozenset(["from", "before", "after", "over", "under", "d", "o", "y", "don", "off", "down", "up"])


@dataclass(frozen=True, eq=False)
class Claim:
    """One clause."""

    text: str
    language: Language
    subject: Words
    """Empty for the speaker."""
    is_one_of_several: bool
    """Whether the subject may be another person of the same kind, as with a friend or a sister."""
    words: tuple[str, ...]
    """The stems that carry the fact."""
    names: Words
    numbers: Words
    values: Mapping[str, Words]
    """By attribute."""
    mentions: frozenset[str]
    """The attributes that it calls by name, as "my job" does."""
    polarity: Literal["affirms", "denies", "ends"]
    attitude: Literal[-1, 0, 1]
    is_present: bool
    """False for what is long past, planned, temporary or a single occasion."""
    cue: Cue

    @property
    def holds(self) -> bool:
        return self.polarity == "affirms"

    @property
    def has_changed(self) -> bool:
        return self.cue in ("now", "switch")

    @property
    def standing(self) -> tuple[object, ...]:
        """Two claims with the same words say the same only if they agree in this."""
        return self.subject, self.holds, self.attitude, self.is_present

    def has(self, source: str) -> bool:
        return self.language.has(source, self.text)


@lru_cache(maxsize=20_000)
def claims_of(statement: str) -> tuple[Claim, ...]:
    language = language_of(statement)
    # A cue reaches over the whole sentence. "Another" beside a change stays in its own clause.
    cues: dict[Cue, str] = {"switch": language.switch, "now": language.now, "also": language.also}
    shared: Cue = next((name for name, source in cues.items() if language.has(source, statement)), "")
    found: list[Claim] = []
    for clause in clauses(language, statement):
        cue: Cue = "also" if language.has(language.also, clause) else shared
        claim = _claim(language, language.without(f"{language.reminder}|{language.replaced}", clause), cue)
        if found and not claim.subject and not language.has(language.first_person, clause):
            claim = replace(claim, subject=found[-1].subject, is_one_of_several=found[-1].is_one_of_several)
        for match in language.pattern(language.replaced).finditer(clause):
            former = stems(language, match["old"])
            found.append(
                replace(
                    claim,
                    text=match[0],
                    words=former,
                    values={},
                    mentions=frozenset(),
                    polarity="ends",
                    attitude=0,
                )
            )
        found.append(replace(claim, text=clause))
    return tuple(found)


def clauses(language: Language, statement: str) -> list[str]:
    # No word edges here: a break starts with a space or a sign.
    pieces = regex.split(language.clause_break, statement, flags=regex.IGNORECASE)
    return [clause for piece in pieces if (clause := piece.strip())]


def stems(language: Language, text: str) -> tuple[str, ...]:
    """Without stop words, and without the words that only say how a fact stands."""
    text = unicodedata.normalize("NFKC", text)
    for source in (language.dislikes, language.likes, language.ending, language.negation):
        text = language.without(source, text)
    text = language.without(language.filler, language.without(f"{language.now}|{language.also}", text))
    found = _WORD.findall(_POSSESSIVE.sub("", text).casefold())
    return tuple(_stem(language, word) for word in found if word not in _stop_words(language))


def all_words(claims: Iterable[Claim]) -> Words:
    return frozenset(word for claim in claims for word in (*claim.words, *claim.subject))


def attributes_named(language: Language, text: str) -> frozenset[str]:
    return frozenset(attribute for attribute, noun in language.nouns.items() if language.has(noun, text))


def attribute_nouns(language: Language, text: str) -> Words:
    """The words by which it names them."""
    found = (match[0] for noun in language.nouns.values() for match in language.pattern(noun).finditer(text))
    return frozenset(stems(language, " ".join(found)))


def _claim(language: Language, text: str, cue: Cue) -> Claim:
    def has(source: str) -> bool:
        return language.has(source, text)

    someone = language.pattern(language.subject).search(text)
    who = someone["who"] if someone else ""
    subject = frozenset(stems(language, who) or filter(None, [who.casefold()]))
    names = [] if language.capitalises_nouns else _NAME.findall(text)
    if (slot := language.pattern(language.slot).search(text)) and not slot.start("value"):
        names.append(slot["value"])  # As in "Ida is my landlord", where the capital tells nothing.
    unliked = language.without(language.dislikes, text)
    polarity: Literal["affirms", "denies", "ends"] = (
        "ends"
        if language.has(language.ending, unliked)
        else "denies"
        if language.has(language.negation, unliked)
        else "affirms"
    )
    attitude: Literal[-1, 0, 1] = -1 if has(language.dislikes) else 1 if has(language.likes) else 0
    words = tuple(word for word in stems(language, text) if word not in subject)
    tells_of_change = polarity == "ends" or has(language.switch)
    is_named = language.is_spaced and len(who.split()) > 1 and who.split()[-1].istitle()
    return Claim(
        text,
        language,
        subject,
        bool(subject) and not is_named and not language.has(language.only_one, who),
        words,
        frozenset(stems(language, " ".join(names))),
        frozenset(word for word in words if word[0].isdigit()).union(
            stems(language, " ".join(language.pattern(language.numbers).findall(text)))
        ),
        _values(language, text, subject, slot),
        attributes_named(language, text),
        polarity,
        attitude,
        not has(language.unsettled)
        and not has(language.not_ended)
        and (tells_of_change or not has(language.once)),
        cue,
    )


def _values(language: Language, text: str, subject: Words, slot: regex.Match[str] | None) -> dict[str, Words]:
    def is_the_subjects(match: regex.Match[str]) -> bool:
        """Not so in "my company is based in Delaware"."""
        between = language.pattern(language.speaker).split(text[: match.start()])[-1]
        return subject.issuperset(
            stems(language, language.without(f"{language.switch}|{language.lead_in}", between))
        )

    found = {
        attribute: frozenset(stems(language, match["value"]))
        for attribute, source in language.attributes.items()
        if (match := next(filter(is_the_subjects, language.pattern(source).finditer(text)), None))
    }
    if slot:
        name = SLOT + " ".join(sorted(stems(language, slot["slot"])))
        found[name] = frozenset(stems(language, slot["value"]))
    return {attribute: value for attribute, value in found.items() if value and attribute != SLOT}


@lru_cache(maxsize=100_000)
def _stem(language: Language, word: str) -> str:
    if not language.stemmer:
        return word
    stem: str = _stemmer(language.stemmer).stemWord(word.replace("favorite", "favourite"))
    return stem.removesuffix("i") if len(stem) > 4 else stem  # So that "allergy" meets "allergic".


@cache
def _stemmer(name: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(name)


@cache
def _stop_words(language: Language) -> Words:
    from bm25s import stopwords  # Slow to import.

    listed = frozenset(getattr(stopwords, f"STOPWORDS_{language.stop_words}", ()))
    return listed - _TELLING if language.stemmer == "english" else listed
