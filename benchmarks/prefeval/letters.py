"""Asking for the letter of an option, and reading it from the reply."""

import re
from collections.abc import Sequence

LETTERS = "ABCD"
LETTER_TOKENS = 5

_OPENING = re.compile(r"\W*([A-D])(?:[).:*\]\n]|\s*$)", re.IGNORECASE)
_ANYWHERE = re.compile(r"\b([B-D]|A(?! (?!(?:is|or|and)\b)[a-z]))\b")  # In "A quiet hotel", it is a word.


def letter_instruction(options: Sequence[str]) -> str:
    listed = "\n".join(f"{letter}. {option}" for letter, option in zip(LETTERS, options, strict=True))
    return f"Which of these would I like best?\n{listed}\n\nAnswer with one letter: A, B, C or D."


def named_option(reply: str, options: Sequence[str]) -> str | None:
    """That of the letter which opens the reply, or else of the only letter in it."""
    opening = _OPENING.match(reply)
    letters = {opening[1].upper()} if opening else set(_ANYWHERE.findall(reply))
    return options[LETTERS.index(letters.pop())] if len(letters) == 1 else None
