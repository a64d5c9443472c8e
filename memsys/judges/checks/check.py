"""A test of a judge: items whose right verdict is known."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from memsys.judges.judge import Judge
from memsys.logs.manifest import Derived
from memsys.logs.samples import Score


@dataclass(frozen=True)
class CheckItem:
    """One item of a `Check`, whose right verdict is known."""

    id: str
    group: str
    """Items of one group are not independent."""
    shown: str
    expected: str
    gold: Any
    shortcuts: Mapping[str, list[Score]] = field(default_factory=dict)


class Check(ABC):
    """The base class of the checks that `memsys check-judge` runs. A plug-in cannot register one."""

    items: Sequence[CheckItem]
    subject: str
    """What the items are, as in "100 natural pairs"."""
    data: Mapping[str, str] = {}
    notes: Sequence[str] = ()
    headline: str
    metric_descriptions: Mapping[str, str] = {}
    shortcut_descriptions: Mapping[str, str] = {}
    lower_is_better: Collection[str] = ()
    """These three are as in a `Benchmark`."""
    derived: Sequence[Derived] = ()
    only_answers = False
    """Whether it asks a judge nothing but `correct`."""

    @abstractmethod
    def judge(self, judge: Judge, item: CheckItem) -> tuple[list[Score], str]:
        """Judge one item. Return its scores, and the judge's verdict in words."""
