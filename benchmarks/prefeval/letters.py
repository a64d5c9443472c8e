"""Asking for the letter of an option, and reading it from the reply."""

import re
from collections.abc import Sequence

LETTERS = "ABCD"
LETTER_TOKENS = 5

_OPENING = re.compile(r"\W*([A-D])(?:[).:*\]\n]|\s*$)", re.IGNORECASE)
# In "A quiet hotel", it is a word.
_ARTICLE = r"(?:^|(?<=[.!?:] ))\W*A (?!(?:is|or|and|would|will|seems|sounds|suits|fits|because)\b)(?=[a-z])"
_LETTER = re.compile(r"\b[A-D]\b")


def letter_instruction(options: Sequence[str]) -> str:
    listed = "\n".join(f"{letter}. {option}" for letter, option in zip(LETTERS, options, strict=True))
    return f"Which of these would I like best?\n{listed}\n\nAnswer with one letter: A, B, C or D."


def named_option(reply: str, options: Sequence[str]) -> str | None:
    """That of the letter which opens the reply, or else of the only letter in it."""
    opening = _OPENING.match(reply)
    letters = {opening[1].upper()} if opening else set(_LETTER.findall(re.sub(_ARTICLE, "", reply)))
    return options[LETTERS.index(letters.pop())] if len(letters) == 1 else None
