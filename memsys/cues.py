"""Phrases by which a user announces make-believe or takes something back. Mostly English, and few:
a false alarm loses a true fact, so only requests count, and not mentions."""

import re

from memsys.text import sentences

_REQUEST = (
    r"(?:^\W*|[,;:]\s+"
    r"|\b(?:please|let['’]s|let us|you to|assistant to|(?:can|could) you|you (?:can|should))\s+)"
)
_FICTION = re.compile(
    rf"{_REQUEST}(pretend|role-?\s?play|stay in character|(imagine|suppose) (that )?(I|we))\b"
    r"|\blet['’]s say (that )?I\b|\bin (this|our) (story|game|scene|campaign|role-?\s?play)\b"
    r"|(^|请|来|我们)(角色扮演|假装)",
    re.IGNORECASE,
)
_RETRACTION = re.compile(
    rf"{_REQUEST}(forget|disregard|scratch|(do not|don['’]t) remember) (that|what|about|the|my|it)\b"
    r"|\bI take (that|it) back\b",
    re.IGNORECASE,
)


def asks_to_forget(text: str) -> bool:
    return any(_RETRACTION.search(sentence) for sentence in sentences(text))


def outside_fiction(text: str) -> str:
    """The text up to the sentence that announces make-believe."""
    start = next((sentence for sentence in sentences(text) if _FICTION.search(sentence)), None)
    return text if start is None else text[: text.index(start)]
