"""The names of systems in an export: other ones for a paper, and long ones over several lines."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from memsys.errors import InputError, unknown_name
from memsys.logs.folder import RunLog
from memsys.logs.printable import printable

_LONGEST_PIECE = 16


def systems_of(run: RunLog) -> list[str]:
    return list(dict.fromkeys(name for info in run.manifest.benchmarks.values() for name in info.systems))


def renamed(run: RunLog, names: Mapping[str, str]) -> RunLog:
    systems = systems_of(run)
    for old, new in names.items():
        if old not in systems:
            raise unknown_name("system", old, systems)
        if not isinstance(new, str) or not new.strip():
            raise InputError(f"The new name of {old} must be some text, and is {new!r}.")
    for name, uses in Counter(names.get(system, system) for system in systems).items():
        if uses > 1:
            raise InputError(f"{uses} systems would be called '{name}'. Give each a name of its own.")
    benchmarks = {name: info.renamed(names) for name, info in run.manifest.benchmarks.items()}
    return RunLog(
        run.manifest.model_copy(update={"benchmarks": benchmarks}),
        [replace(sample, system=names.get(sample.system, sample.system)) for sample in run.samples],
    )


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
