"""The sentences that explain a run's metrics and systems."""

import inspect
from collections.abc import Mapping

from memsys.analysis.derived import descriptions
from memsys.logs.manifest import BenchmarkInfo, SystemInfo
from memsys.logs.samples import COMMON_METRICS, ROLES
from memsys.runtime import registry


class Definitions:
    """One benchmark's. They are in its manifest, so that a report needs none of the code that a run names.

    For a folder that has none, those of memsys's own classes stand in.
    """

    def __init__(self, benchmark: str, info: BenchmarkInfo) -> None:
        self._info = info
        self._metrics: Mapping[str, str] = info.metric_descriptions
        self._systems: Mapping[str, str] = info.system_descriptions
        if not self._metrics and not self._systems:
            is_check = benchmark.startswith("judge/")
            owner = _built_in("check" if is_check else "benchmark", benchmark.removeprefix("judge/"))
            self._metrics = getattr(owner, "metric_descriptions", {})
            controls = {one.spec: _control_description(one) for one in info.systems.values()}
            self._systems = {**controls, **getattr(owner, "shortcut_descriptions", {})}
        derived = {name: text for one in info.derived for name, text in descriptions(one).items()}
        self._metrics = {**COMMON_METRICS, **derived, **self._metrics}

    def metric(self, name: str) -> str:
        """Empty if its benchmark says nothing about it."""
        direction = "Lower is better." if name in self._info.lower_is_better else ""
        return f"{self._metrics.get(name, '')} {direction}".strip()

    def system(self, name: str) -> str:
        info = self._info.systems[name]
        return self._systems.get(info.spec) or ROLES[info.role]


def summary_of(factory: object) -> str:
    """The first paragraph of a class's or a function's own docstring."""
    text = factory.__doc__ if inspect.isclass(factory) or inspect.isfunction(factory) else None
    return " ".join(inspect.cleandoc(text or "").partition("\n\n")[0].split())


def _control_description(info: SystemInfo) -> str:
    is_control = info.role in ("control", "reference")
    return summary_of(_built_in("backend", registry.name_of(info.spec))) if is_control else ""


def _built_in(kind: registry.Kind, name: str) -> object:
    try:
        return registry.find(kind, name).factory if registry.is_built_in(kind, name) else None
    except OSError:  # The name is tried as a path, and may be too long for one.
        return None
