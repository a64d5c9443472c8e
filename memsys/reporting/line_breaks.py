"""Where a long name may break, on the page, in LaTeX and in a figure."""

import re

from memsys.logs.printable import printable

_LONGEST_PIECE = 16


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def pieces(text: str) -> list[str]:
    """A line may end after each of them. A SPEC has no spaces, so its punctuation counts too."""
    words = re.split(r"(?<=[ :=/_])(?<!\[budget )(?! )|(?<=,)(?![ \d])", text)
    parts = (
        part for word in words for part in (re.split(r"(?<=[.-])(?=\w)", word) if _is_long(word) else [word])
    )
    return [part[i : i + _LONGEST_PIECE] for part in parts for i in range(0, len(part), _LONGEST_PIECE)]


def _is_long(word: str) -> bool:
    return len(word.rstrip()) > _LONGEST_PIECE


def wrapped(text: str, width: int) -> list[str]:
    lines = [""]
    for piece in pieces(one_line(text)):
        if lines[-1] and len(lines[-1] + piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.strip() for line in lines]
