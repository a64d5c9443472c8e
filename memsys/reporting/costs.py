"""The costs that a score is plotted against, on the page and in the exports."""

from collections.abc import Mapping
from dataclasses import dataclass

from memsys.analysis.findings import Cost
from memsys.logs.manifest import SystemInfo

COST_NOTE = "Model tokens and seconds include building the memory. A cached model call takes no time."


@dataclass(frozen=True)
class CostKind:
    field: str
    label: str
    digits: int

    @property
    def name(self) -> str:
        return self.field.replace("_", " ")

    def of(self, cost: Cost) -> float:
        return float(getattr(cost, self.field))

    def text(self, cost: Cost) -> str:
        return f"{self.of(cost):,.{self.digits}f}"


COST_KINDS = (
    CostKind("context_tokens", "memory tokens shown to the reader", 0),
    CostKind("model_tokens", "language-model tokens per sample", 0),
    CostKind("seconds", "backend's seconds per sample", 4),
)


def budget_families(systems: Mapping[str, SystemInfo]) -> dict[str, int]:
    """Systems that differ only in their budget share a number, and a line joins them.

    Two runs of one system in a comparison have the same budget, so they do not.
    """
    keys: dict[str, object] = {}
    taken = set()
    for name, info in systems.items():
        key = info.spec, info.name, tuple(item for item in info.settings.items() if item[0] != "budget")
        keys[name] = name if (key, info.settings.get("budget")) in taken else key
        taken.add((key, info.settings.get("budget")))
    distinct = list(dict.fromkeys(keys.values()))
    return {name: distinct.index(key) for name, key in keys.items()}
