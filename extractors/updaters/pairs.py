"""What a trained updater reads, and the relations that it tells apart. A trained folder depends on both."""

from typing import Literal, get_args

from memsys import split_text, terms, utf8_size

Relation = Literal["same", "replaces", "coexists", "forgets", "unrelated"]
RELATIONS: tuple[Relation, ...] = get_args(Relation)

_QUOTED_BYTES = 320


def with_quotation(value: str, said: str) -> str:
    """A memory seldom says that it corrects another, whereas the turn that it came from does."""
    said = " ".join(said.split())
    return value if value in said or not said else f"{value} | {quotation(value, said)}"


def quotation(value: str, said: str) -> str:
    """The part of a turn that has most of the memory's words."""
    words = set(terms(value))
    pieces = split_text(said, _QUOTED_BYTES, utf8_size)
    return max(pieces, key=lambda piece: (len(words.intersection(terms(piece))), len(piece))).strip()
