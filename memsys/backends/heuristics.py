"""Phrases by which a user speaks of themselves, announces make-believe or takes something back. The last two
are mostly English, and few: a false alarm loses a true fact, so only requests count, and not mentions."""

import re

from memsys.io.text import sentences

FIRST_PERSON = re.compile(
    r"\bI\b(?![/.])|\b(?i:i['’]m|i['’]ve|i (am|have|like|love|hate|want|prefer|work|live|don)|my"
    r"|je|mon|ich|meine?|yo|soy|tengo|eu|meu|minha|я|мой|моя|меня|мне|أنا)\b|我|私|僕|나는|저는|내가|제가"
)
QUESTION_MARKS = ("?", "？", "؟")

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
