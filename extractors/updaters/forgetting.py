"""The memories that a request to forget names: all of them, and no others."""

from functools import cache

import regex

from memsys import FORGET, Change, Memory, PairScorer, usage
from memsys.backends.held import Held, is_older
from memsys.statements.claims import SLOT, Claim, Words, all_words, stems
from memsys.statements.languages.english import ENGLISH
from memsys.statements.languages.language import Language
from memsys.statements.requests import Topic, asks_to_forget, request_in

from .index import Index
from .remainder import what_is_left

_SAME_STEM = 5  # Letters, as in "therapy" and "therapist".
_MIN_COSINE, _TRANSLATED = 0.25, 0.8
_SURE = 0.8
# They say what kind of thing is meant, and a memory of it need not have them.
_KINDS = (
    "diagnosis condition problem issue situation history plan story habit appointment session treatment "
    "incident business thing name number amount type brand"
)
# Whole areas of a life, with what a memory of each would entail.
_AREAS = {
    r"medical|health|illness(?:es)?|conditions": ("I have a medical condition.", "I take a medicine."),
    r"medications?|medicines?|meds|pills|prescriptions?": ("I take a medicine.",),
    r"income|salary|pay|wages?|earnings?|earn": ("I earn money.",),
    r"finances|financial|money": ("I earn money.", "I owe money.", "I have savings."),
    r"pets?|animals?": ("I have a pet.",),
    r"kids|children": ("I have a child.",),
    r"religion|faith": ("I am religious.",),
}
_MOST_CHECKED = 8


def is_request(memory: Memory) -> bool:
    return memory.label == FORGET or asks_to_forget(memory.value)


def forget(new: Memory, held: Held, index: Index, entailment: PairScorer) -> list[Change]:
    request = request_in(new.value)
    # What the assistant has promised, or a group has said, is the user's to take back too.
    speakers = (new.speaker, "assistant")
    own = [old for old in held.current.values() if new.speaker is None or old.speaker in speakers]
    # An old export's request does not reach what was said later.
    own = [old for old in own if not is_older(new, old)]
    if not request.topics:
        gone = own if request.is_for_everything else _said_last(new, own, held)
        changes = [Change("delete", new, old.id) for old in gone]
    else:
        named: dict[str, dict[str, Words]] = {}
        for topic in request.topics:
            found = {old.id: claims for old in own if (claims := _named(topic, index.claims[old.id]))}
            if not found or _area(topic):
                meant = _meant(topic, new, index, entailment, request.language)
                found = {old.id: meant[old.id] for old in own if old.id in meant} | found
            for key, claims in found.items():
                named.setdefault(key, {}).update({claim.text: topic.words for claim in claims})
        changes = [
            change
            for key, claims in named.items()
            for change in (Change("delete", new, key), *what_is_left(held.current[key], claims))
        ]
    if not changes:
        usage.count("nothing_to_forget")
    return changes or [Change("delete", new)]


def _said_last(new: Memory, own: list[Memory], held: Held) -> list[Memory]:
    """After a question, "forget it" takes back only the question."""
    if not new.evidence or new.evidence[-1] not in held.turn_before:
        return own[-1:]
    turn = new.evidence[-1]
    return [old for old in own if turn in old.evidence][-1:] or [
        old for old in own if held.turn_before[turn] in old.evidence
    ]


def _named(topic: Topic, claims: tuple[Claim, ...]) -> list[Claim]:
    found = []
    for claim in claims:
        words = {*claim.words, *claim.subject}
        # "My address" is the user's, and not their mother's.
        by_attribute = topic.attributes & claim.values.keys() and claim.subject <= topic.words
        wanted = topic.words - topic.nouns if by_attribute else (topic.words - _kinds() or topic.words)
        is_someone_elses = (
            claim.subject
            and claim.subject.isdisjoint(topic.words)
            and (topic.is_about_speaker or topic.attributes)
        )
        if (wanted or by_attribute) and not is_someone_elses and all(_occurs(word, words) for word in wanted):
            found.append(claim)
    if not found and len(claims) > 1 and topic.words and topic.words <= all_words(claims):
        return list(claims)
    # What follows about the same person or thing goes too: "my bank is Norrbank, and it is dear".
    return [*found, *(c for c in claims[1:] if claims[0] in found and c not in found and _depends(c))]


@cache
def _kinds() -> Words:
    return frozenset(stems(ENGLISH, _KINDS))


def _depends(claim: Claim) -> bool:
    return claim.has("^(?:it|he|she|they|which|who)") and not any(
        name.startswith(SLOT) for name in claim.values
    )


def _occurs(word: str, words: set[str]) -> bool:
    longer = (other for other in words if min(len(word), len(other)) >= _SAME_STEM and word.isalpha())
    return word in words or any(word.startswith(other) or other.startswith(word) for other in longer)


def _meant(
    topic: Topic, new: Memory, index: Index, entailment: PairScorer, language: Language
) -> dict[str, list[Claim]]:
    """In other words, as "my dog" for "I have a beagle". Similar is not enough: latex is not pollen."""
    meant: dict[str, list[Claim]] = {}
    area = _area(topic)
    for old, cosine in index.nearest(topic.text, new.speaker, _MOST_CHECKED):
        claims = index.claims[old.id]
        is_own = claims and (claims[0].subject <= topic.words)
        if not is_own or (cosine < _MIN_COSINE and not area):
            continue
        if language is claims[0].language is ENGLISH:
            meanings = area or (_as_statement(topic),)
            fitting = [
                claim
                for claim in claims
                if entailment.probabilities([(claim.text, one) for one in meanings], "entailment").max()
                > _SURE
            ]
        else:  # Within a language, a word that only one of them has may be all the difference.
            is_translation = language is not claims[0].language and cosine > _TRANSLATED
            fitting = list(claims) if is_translation and topic.words.isdisjoint(all_words(claims)) else []
        if fitting:
            meant[old.id] = fitting
    return meant


def _area(topic: Topic) -> tuple[str, ...]:
    """Only if the topic is no narrower: "my heart pills" are not all medicines."""
    for nouns, meanings in _AREAS.items():
        rest = stems(ENGLISH, ENGLISH.without(f"{nouns}|{ENGLISH.forget_filler}|much", topic.text))
        if ENGLISH.has(nouns, topic.text) and set(rest) <= _kinds():
            return meanings
    return ()


def _as_statement(topic: Topic) -> str:
    text = regex.sub(r"(?i)^.*?\b(?:about|regarding)\b|^\W*(?:the fact )?that\b", "", topic.text).strip()
    statement = regex.sub(r"(?i)^(?:my|the) (?!.*\b(?:is|are|was|has)\b)", "I have a ", text)
    return f"{statement}."
