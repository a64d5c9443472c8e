"""Sentences that pass for statements but say nothing of the speaker, told by their meaning."""

from collections.abc import Sequence
from dataclasses import replace

from memsys import FORGET, Embedder, usage
from memsys.statements.claims import claims_of
from memsys.statements.languages.detection import OTHER, language_of
from memsys.statements.listener import Heard

from .labels import EXAMPLES

# Synthetic.
_SMALL_TALK = (
    "I understand now.",
    "I did not understand what you said.",
    "I did not hear that.",
    "That is all I wanted.",
    "I have no more questions.",
    "I apologise for the mix-up.",
    "I will be back in a minute.",
    "I need a short break.",
    "I have to go now.",
    "I can manage the rest myself.",
    "I will try that again.",
    "I was thinking too much about it.",
    "I made a mistake in my last message.",
    "I am fine, thank you.",
    "I am grateful for your help.",
    "I am still here.",
)
_MIN_COSINE = 0.65  # Just above what true statements about the speaker reach.

_TASKS = (
    "Write a text for me.",
    "Make it shorter and more formal.",
    "Give me some examples.",
    "Yes, exactly, that is right.",
    "No, that is not what was asked.",
    "Can you explain how this works?",
    "Here is an interesting fact.",
    "Do not add that.",
)
_PERSONAL = (
    "I am a doctor.",
    "I live in Paris.",
    "I have a cat.",
    "I am allergic to nuts.",
    "I have two children.",
    "I like hiking.",
    "My sister lives in Rome.",
    "My brother works in a bank.",
    "My son is called Max.",
    "I drive a Ford.",
    "I take pills every day.",
    "I speak English.",
    "I have debts.",
    "I do not drink.",
    "I play the piano.",
    *(example for label, example in EXAMPLES.items() if label != FORGET),
)
_SHORT = 8  # Words.
_MIN_PERSONAL, _BENEFIT_OF_DOUBT = 0.4, 0.05


def without_small_talk(embedder: Embedder, heard: Sequence[Heard]) -> list[Heard]:
    doubtful = [one for one in heard if one.kind == "statement" and not _is_specific(one.text)]
    cosines = embedder.similarity([one.text for one in doubtful], [*_SMALL_TALK, *EXAMPLES.values()])
    idle = {
        one
        for one, row in zip(doubtful, cosines, strict=True)
        if row.argmax() < len(_SMALL_TALK) and row.max() >= _MIN_COSINE
    }
    for _ in idle:
        usage.count("small_talk_skipped")
    impersonal = _impersonal(embedder, heard)
    return [replace(one, kind="remark") if one in impersonal else one for one in heard if one not in idle]


def _impersonal(embedder: Embedder, heard: Sequence[Heard]) -> set[Heard]:
    """In a language that is not understood, no pronoun shows whether a sentence is about the speaker."""
    foreign = [one for one in heard if one.kind == "statement" and language_of(one.text) is OTHER]
    # A short sentence with a name or a number is kept whatever it resembles: the name sways the embedder.
    foreign = [one for one in foreign if len(one.text.split()) > _SHORT or not _is_specific(one.text)]
    texts = [one.text for one in foreign]
    personal, other = (
        embedder.similarity(texts, examples).max(axis=1) for examples in (_PERSONAL, _SMALL_TALK + _TASKS)
    )
    return {
        one
        for one, near, rival in zip(foreign, personal, other, strict=True)
        if near < max(_MIN_PERSONAL, rival - _BENEFIT_OF_DOUBT)
    }


def _is_specific(text: str) -> bool:
    return any(
        claim.names or claim.numbers or claim.values or claim.subject or claim.attitude
        for claim in claims_of(text)
    )
