"""Scores a model through the backend that will use it: for validation, and before and after training."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from statistics import fmean

from memsys.analysis.findings import Findings, analyse, headlines
from memsys.analysis.statistics import summarize
from memsys.environment import Environment
from memsys.evaluation import runner
from memsys.evaluation.plan import Plan
from memsys.evaluation.play import Evaluator, play_here
from memsys.evaluation.systems import build_system
from memsys.io.files import file_name
from memsys.logs.samples import Stage
from memsys.readers.active import ActiveReader
from memsys.readers.budget import BUDGET
from memsys.training.sources import Source
from memsys.training.verdict import Gain


def scored_stages(sources: Sequence[Source], stages: Collection[Stage]) -> Iterator[tuple[Source, Stage]]:
    """A source that has no probe at these stages, such as `alpsbench/utilization`, only teaches."""
    for source in sources:
        present = {probe.stage for episode in source.benchmark.episodes for probe in episode.probes}
        yield from ((source, stage) for stage in stages if stage in present)


def validation_score(spec: str, scored: Sequence[tuple[Source, Stage]], environment: Environment) -> float:
    """The mean of the headline metrics."""
    system = build_system(environment, spec)
    figures = []
    for source, stage in scored:
        evaluator = Evaluator(
            source.name, source.benchmark, spec, system, ActiveReader(environment), BUDGET, environment.seed
        )
        episodes = [episode.keeping(lambda p: p.stage == stage) for episode in source.episodes("validation")]  # noqa: B023
        tasks = [(evaluator, episode) for episode in episodes if episode.steps]
        results = summarize(sample for played in play_here(tasks, environment) for sample in played)
        overall = [result for result in results if result.group == "all"]
        names = headlines(source.benchmark.headlines.get(stage, []), overall)
        figures += [one.value for one in overall if one.metric in names and one.value is not None]
    return fmean(figures or [0.0])


def held_out_runs(
    specs: Sequence[str], scored: Sequence[tuple[Source, Stage]], environment: Environment, folder: Path
) -> list[tuple[Source, Findings]]:
    """An ordinary run for each source and stage. The baselines may change, so none is resumed."""
    shutil.rmtree(folder, ignore_errors=True)
    found: list[tuple[Source, Findings]] = []
    for source, stage in scored:
        episodes = source.episodes("held out")
        if any(probe.stage == stage for episode in episodes for probe in episode.probes):
            plan = Plan(source.spec, specs, source.selection, stage, users={one.user for one in episodes})
            name = f"{len(found) + 1}-{file_name(source.benchmark_name.partition('/')[0])}-{stage}"
            found.append((source, analyse(runner.run(plan, environment, folder / name))))
    return found


def gains(
    trained: str, baselines: Collection[str], runs: Sequence[tuple[Source, Findings]]
) -> Iterator[Gain]:
    for source, findings in runs:
        for board in findings.leaderboards:
            for difference in board.differences_of(trained):
                if difference.other in baselines:
                    yield Gain(source.name, board, board.scores[difference.other].value, difference)
