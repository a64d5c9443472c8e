"""Scores a reader with the gold memories, against other readers and against a control's memories."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memsys.analysis.differences import differences
from memsys.analysis.findings import Findings
from memsys.environment import Environment
from memsys.evaluation.ablation import ORACLE
from memsys.training import scoring
from memsys.training.sources import Source
from memsys.training.verdict import Gain


def validation_scores(
    scored: Sequence[scoring.Scored], environment: Environment, budget: int
) -> dict[str, float]:
    """What the gold memories add, so that an epoch gains nothing from guessing better."""
    informed, uninformed = (
        scoring.validation_scores(spec, scored, environment, budget) for spec in (ORACLE, "none")
    )
    return {name: informed[name] - uninformed[name] for name in informed}


@dataclass(frozen=True)
class Comparison:
    trained: str
    baselines: Sequence[str]
    control: str
    budget: int

    def measure(
        self, sources: Sequence[Source], new_environment: Callable[..., Environment], folder: Path
    ) -> tuple[list[Findings], list[Gain]]:
        """A run has one reader, so each source has several. Gives those of the trained reader."""
        shutil.rmtree(folder, ignore_errors=True)
        runs: list[Findings] = []
        gains: list[Gain] = []
        for number, source in enumerate(sources, 1):
            found = []
            for place, reader in enumerate([self.trained, *self.baselines]):
                specs, role = (
                    ([ORACLE], f"baseline-{place}") if place else ([ORACLE, self.control], "trained")
                )
                out = folder / f"{number}-{source.short_name}-{role}"
                environment = new_environment(reader=reader)
                found.append(scoring.held_out_run(specs, source, "generation", environment, out, self.budget))
            runs.append(found[0])
            for baseline, before in zip(self.baselines, found[1:], strict=True):
                gains += _gains(source, found[0], before, ORACLE, baseline)
            gains += _gains(source, found[0], found[0], self.control, self.control)
        return runs, gains


def _gains(source: Source, after: Findings, before: Findings, system: str, name: str) -> Iterator[Gain]:
    """Of `oracle` in `after`, over the `system` in `before`, which is shown under `name`."""
    samples = [sample for sample in after.run.samples if sample.system == ORACLE]
    samples += [replace(sample, system=name) for sample in before.run.samples if sample.system == system]
    earlier = {board.metric: board.scores for board in before.leaderboards}
    for board in after.leaderboards:
        for difference in differences(samples, board.metric, [(ORACLE, name)]):
            yield Gain(source.name, board, earlier[board.metric][system].value, difference, source.is_unseen)
