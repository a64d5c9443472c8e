"""How the HTML report shows a system: a name that is short enough to read, and a marker."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePath
from typing import get_args

from memsys.logs.folder import RunLog
from memsys.logs.samples import SystemRole
from memsys.runtime.registry import name_of

_LONGEST_OPTION = 24
_COLOURS = 8  # As many as the style sheet has.
# SVG paths within 6 units of the origin. They tell systems apart without colour, as in print.
_SHAPES = (
    "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0Z",
    "M-4.5-4.5h9v9h-9Z",
    "M0-6 6 0 0 6-6 0Z",
    "M0-5.5 5.5 4.5h-11Z",
    "M0 5.5 5.5-4.5h-11Z",
    "M-2-5.5h4v3.5h3.5v4h-3.5v3.5h-4v-3.5h-3.5v-4h3.5Z",
    "M5.5 0-4.5 5.5v-11Z",
    "M-5.5 0 4.5 5.5v-11Z",
)


@dataclass(frozen=True)
class Label:
    text: str
    role: SystemRole
    colour: str
    """A class of the style sheet."""
    shape: str


class Labels(dict[str, Label]):
    """By system, backends first."""

    def __init__(self, run: RunLog) -> None:
        infos = {name: one for info in run.manifest.benchmarks.values() for name, one in info.systems.items()}
        specs = list(dict.fromkeys(one.spec for one in infos.values()))
        systems = sorted(
            dict.fromkeys(sample.system for sample in run.samples),
            key=lambda name: (get_args(SystemRole).index(infos[name].role), specs.index(infos[name].spec)),
        )
        unnamed = {one.name or one.spec for one in infos.values() if one.role not in ("ablation", "anchor")}
        self._short = _short_specs(unnamed)
        longest_first = sorted(self._short, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)))
        backends = [name for name in systems if infos[name].role == "backend"]
        others = [name for name in systems if name not in backends]
        # A backend keeps its colour across models and budgets.
        coloured = dict.fromkeys(infos[name].spec for name in backends)
        colours = {spec: f"c{position % _COLOURS}" for position, spec in enumerate(coloured)}
        for position, name in (*enumerate(backends), *enumerate(others)):
            info, shape = infos[name], _SHAPES[position % len(_SHAPES)]
            self[name] = Label(self.shortened(name), info.role, colours.get(info.spec, "plain"), shape)

    def shortened(self, text: str) -> str:
        """With the short name in place of each long SPEC."""
        return self._pattern.sub(lambda found: self._short.get(found[0], found[0]), text)


def _short_specs(specs: Collection[str]) -> dict[str, str]:
    """A SPEC loses its folder, and its long options unless they set it apart from another."""
    options = {spec: spec[len(name_of(spec)) + 1 :].split(",") for spec in specs}
    short = {}
    for spec in specs:
        alike = [options[other] for other in specs if name_of(other) == name_of(spec)]
        shared = {one for one in options[spec] if all(one in others for others in alike)}
        kept = ",".join(one for one in options[spec] if len(one) <= _LONGEST_OPTION or one not in shared)
        name = PurePath(name_of(spec)).name if ".py:" in spec else name_of(spec)
        is_shorter = name != name_of(spec) or kept != ",".join(options[spec])
        short[spec] = (f"{name}:{kept}" if kept else name) if is_shorter else spec
    uses = Counter(short.values())
    return {spec: name if uses[name] == 1 else spec for spec, name in short.items()}
