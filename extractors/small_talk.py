"""Sentences in the first person that are only about the conversation, told by their meaning."""

from collections.abc import Sequence

from memsys import Embedder, usage
from memsys.statements.claims import claims_of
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
_MIN_COSINE = 0.65  # Of 640 true statements, the nearest had 0.62.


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
    return [one for one in heard if one not in idle]


def _is_specific(text: str) -> bool:
    return any(
        claim.names or claim.numbers or claim.values or claim.subject or claim.attitude
        for claim in claims_of(text)
    )
