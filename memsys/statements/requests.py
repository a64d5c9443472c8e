"""Requests to forget."""

from dataclasses import dataclass

import regex

from memsys.io.text import sentences

from .claims import Words, attribute_nouns, attributes_named, clauses, stems
from .languages.detection import OTHER, UNDERSTOOD, language_of
from .languages.language import Language

_ASIDE = regex.compile(
    r"[:：;–—]|,(?! (?:dass|was|wo|daß)\b)|，| (?:and|und|et|y) (?=(?:my|the|that|where|what|mein\w*"
    "|m[aoe][ns]?|mis?) )",
    regex.IGNORECASE,
)
_FIRST_WORDS = 3


@dataclass(frozen=True)
class Topic:
    text: str
    words: Words
    attributes: frozenset[str]
    nouns: Words
    """The words that only name those attributes."""
    is_about_speaker: bool
    """Whether it is a statement in the first person, as in "that I live in Riga"."""


@dataclass(frozen=True)
class Request:
    """With no topic, it is about what was said last."""

    language: Language
    topics: tuple[Topic, ...]
    is_for_everything: bool = False


def split_request(sentence: str) -> tuple[str, str, str] | None:
    """What the user states before a request to forget, the request, and what they state after it."""
    if not (found := _match(sentence)):
        return None
    language, match = found
    before, request = sentence[: match.start()], sentence[match.start() :]
    if not _states(language, before):
        before, request = "", sentence
    # As in "Forget Oslo, I live in Lima now".
    for clause in clauses(language, request)[1:]:
        head, after = request[: request.rindex(clause)], request[request.rindex(clause) :]
        if _match(head) and _states(language, clause) and not _match(clause):
            is_news = language.has(language.now, clause) or not head.rstrip().endswith((":", "："))
            if _topics(language, head) or is_news:
                return before.strip(), head.strip(" ,;:，；–—-"), after
    return before.strip(), request.strip(" ,;:，；–—-"), ""


def asks_to_forget(text: str) -> bool:
    return any(map(_match, sentences(text)))


def request_in(text: str) -> Request:
    """A text that is not worded as a request is taken for the fact to forget."""
    language, match = _match(text) or (language_of(text), None)
    if not match:
        return Request(language, tuple(filter(None, [_topic(language, text)])))
    topics = _topics(language, text)
    return Request(language, topics, not topics and _names_everything(language, match))


def _match(sentence: str) -> tuple[Language, regex.Match[str]] | None:
    """In any language, since a request may be too short to tell which it is in."""
    for language in (*UNDERSTOOD, OTHER):
        if match := language.pattern(language.forget).search(sentence):
            return language, match
    return None


def _names_everything(language: Language, match: regex.Match[str]) -> bool:
    """As the object of the request, and not as in "Forget it, that's all"."""
    return language.has(language.everything, _ASIDE.split(" ".join(match.captures("topic")))[0])


def _states(language: Language, text: str) -> bool:
    """Whether it opens in the first person, and says more than that the user means it."""
    opening = " ".join(text.split()[:_FIRST_WORDS])
    rest = language.without(language.chatter, language.without(language.forget_filler, text))
    return language.has(language.first_person, opening) and bool(stems(language, rest))


def _topics(language: Language, request: str) -> tuple[Topic, ...]:
    match = language.pattern(language.forget).search(request)
    parts = _ASIDE.split(" ".join(match.captures("topic"))) if match else []
    named = [topic for part in parts if (topic := _topic(language, part))]
    # "Forget it, it does not matter" names nothing, but "Forget this: my bank" does.
    if (
        parts
        and language is not OTHER
        and not _topic(language, parts[0])
        and not regex.search("[:：]", request)
    ):
        return ()
    return tuple(named)


def _topic(language: Language, text: str) -> Topic | None:
    attributes = attributes_named(language, text)
    words = frozenset(stems(language, language.without(language.forget_filler, text)))
    is_about_speaker = language.has("I|ich|je|j'|yo", text) and not language.has(language.forget_filler, text)
    nouns = attribute_nouns(language, text)
    return (
        Topic(text.strip(" .!?。"), words, attributes, nouns, is_about_speaker)
        if words or attributes
        else None
    )
