"""Gives a run's systems other names, such as short ones for a paper."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from memsys.errors import InputError, unknown_name
from memsys.logs.folder import RunLog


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
