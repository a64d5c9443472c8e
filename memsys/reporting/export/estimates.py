"""A run's scores, differences and losses in titled sections, as both tables and figures list them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from memsys.analysis.diagnosis import Diagnosis
from memsys.analysis.differences import Difference
from memsys.analysis.findings import Findings, Leaderboard
from memsys.analysis.statistics import Result
from memsys.logs.manifest import SystemInfo
from memsys.logs.samples import SystemRole

# The steps of a diagnosis and the anchors of a length control are a means to other figures, and get no row.
SECTIONS: dict[SystemRole, str] = {
    "backend": "Backends",
    "control": "Controls",
    "shortcut": "Shortcuts",
    "leak": "Leaks",
    "reference": "References",
}

Estimate = Result | Difference


@dataclass(frozen=True)
class Row:
    label: str
    estimate: Estimate
    role: SystemRole = "backend"


Sections = dict[str, list[Row]]


def by_role(names: Iterable[str], systems: Mapping[str, SystemInfo]) -> dict[str, list[str]]:
    listed = list(names)
    found = {title: [n for n in listed if systems[n].role == role] for role, title in SECTIONS.items()}
    return {title: members for title, members in found.items() if members}


def with_role(name: str, role: SystemRole) -> str:
    return name if role == "backend" else f"{name} ({role})"


def scores(board: Leaderboard) -> Sections:
    return {
        title: [Row(name, board.scores[name], board.systems[name].role) for name in names]
        for title, names in by_role(board.scores, board.systems).items()
    }


def differences(board: Leaderboard) -> Sections:
    """Each pair keeps its direction, so that a comparison reads new minus old here too."""
    sections: Sections = {}
    for difference in board.differences:
        first = with_role(difference.system, board.systems[difference.system].role)
        role = board.systems[difference.other].role
        row = Row(with_role(difference.other, role), difference, role)
        sections.setdefault(f"{first} minus", []).append(row)
    return sections


def diagnoses(findings: Findings) -> Iterator[list[Diagnosis]]:
    """Those of one benchmark and metric go together."""
    alike: dict[tuple[str, str], list[Diagnosis]] = {}
    for diagnosis in findings.diagnoses:
        alike.setdefault((diagnosis.benchmark, diagnosis.metric), []).append(diagnosis)
    yield from alike.values()


def losses(alike: Sequence[Diagnosis]) -> Sections:
    return {
        f"{one.system} (scores {one.score:.3f} of {one.top:g})": [
            Row(loss.stage, loss.amount) for loss in one.losses
        ]
        for one in alike
    }


def rows_of(sections: Sections) -> list[Row]:
    return [row for rows in sections.values() for row in rows]


def formatted(estimates: Sequence[Estimate | None], signed: bool = False) -> list[tuple[str, str]]:
    """Each one's value and interval, with the same digits for all."""
    largest = max((abs(one.value or 0.0) for one in estimates if one), default=0.0)
    style = f"{'+' * signed}z,.{3 if largest <= 1 else 2 if largest < 100 else 0}f"

    def texts(one: Estimate | None) -> tuple[str, str]:
        if one is None or one.value is None:
            return "n/a" if one is None else "not scored", ""
        has_interval = one.low is not None and one.high is not None
        interval = f"[{one.low:{style}}, {one.high:{style}}]" if has_interval else ""
        return f"{one.value:{style}}".replace("-", "−"), interval.replace("-", "−")

    return list(map(texts, estimates))
