"""Numbers as text, with the digits that their scale deserves."""

from memsys.analysis.differences import Difference


def number(value: float, top: float = 1.0, signed: bool = False) -> str:
    return f"{value:{'+' if signed else ''}z.{3 if top <= 1 else 2}f}"


def gap(difference: Difference, top: float, signed: bool = True) -> str:
    value = number(difference.value, top, signed)
    if difference.low is None or difference.high is None:
        return value
    return f"{value} [{number(difference.low, top, signed)}, {number(difference.high, top, signed)}]"


def rate(count: int, total: int) -> str:
    return f"{count:,} ({count / total:.1%})" if count else "0"
