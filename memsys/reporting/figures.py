"""Numbers as text, with the digits that their scale deserves."""

from math import ceil

from memsys.analysis.differences import Difference
from memsys.analysis.power import TIE

_MOST_USERS = 10_000


def number(value: float, top: float = 1.0, signed: bool = False) -> str:
    return f"{value:{'+' if signed else ''}z.{3 if top <= 1 else 2}f}"


def bound(value: float, top: float = 1.0, signed: bool = True) -> str:
    """Of a difference. One that rounds to 0 keeps its sign, which decides the verdict."""
    text = number(abs(value), top)
    return f"-{text}" if value < -TIE else f"+{text}" if signed else text


def gap(difference: Difference, top: float, signed: bool = True) -> str:
    value = number(difference.value, top, signed)
    if difference.low is None or difference.high is None:
        return value
    return f"{value} [{bound(difference.low, top, signed)}, {bound(difference.high, top, signed)}]"


def users_to_settle(needed: int) -> str:
    """Rounded up to two digits, because it is rough."""
    if needed > _MOST_USERS:
        return f"over {_MOST_USERS:,}"
    step = 10 ** max(0, len(str(needed)) - 2)
    return f"about {ceil(needed / step) * step:,}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def rate(count: int, total: int) -> str:
    return f"{count:,} ({count / total:.1%})" if count else "0"
