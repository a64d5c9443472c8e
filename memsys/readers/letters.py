"""Options as a lettered list, for a model on a server that cannot score them."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase


def by_letter(options: Sequence[str]) -> dict[str, str]:
    """After Z come AA, BB and so on."""
    return {ascii_uppercase[n % 26] * (n // 26 + 1): option for n, option in enumerate(options)}


def listing(lettered: Mapping[str, str]) -> str:
    return "\n".join(f"({letter}) {option}" for letter, option in lettered.items())
