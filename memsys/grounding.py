"""Checks that what a model wrote about the user rests on something that the user said."""

import re
from collections.abc import Sequence

from memsys.context import Context
from memsys.models import defaults
from memsys.text import sentences, terms

_MIN_COSINE = 0.4
# Any memory may use these words, so sharing one with a turn shows nothing.
_FILLER = frozenset(terms("user users like likes want wants prefers enjoys interested asks thanks please"))
_FICTION = re.compile(
    r"\b(pretend|role-?\s?play|in character|let's say|(imagine|suppose) (that )?(I|we)\b"
    r"|in (this|our|the) (story|game|scene|campaign))|角色扮演|假装",
    re.IGNORECASE,
)


def is_fiction(text: str) -> bool:
    """Whether the text announces make-believe. It knows a few English and Chinese phrases."""
    return bool(_FICTION.search(text))


def outside_fiction(text: str) -> str:
    """The text up to the sentence that announces make-believe."""
    real = []
    for sentence in sentences(text):
        if is_fiction(sentence):
            break
        real.append(sentence)
    return " ".join(real)


def supporting(context: Context, claim: str, sources: Sequence[str], cited: int | None = None) -> int | None:
    """The position of a source that supports the claim: the cited one if it does, else the best one.

    Support is a shared content word or, since a claim may translate or paraphrase, a similar meaning.
    That stops inventions and echoes of the prompt; it does not prove that the claim is true.
    """
    words = set(terms(claim)) - _FILLER
    strength = [float(len(words.intersection(terms(source)))) for source in sources]
    if not any(strength):
        cosines = context.embedder(defaults.MULTILINGUAL_EMBEDDER).similarity([claim], sources)[0].tolist()
        strength = [c if c >= _MIN_COSINE and text else 0.0 for c, text in zip(cosines, sources, strict=True)]
    if cited is not None and 0 <= cited < len(sources) and strength[cited]:
        return cited
    return strength.index(max(strength)) if any(strength) else None
