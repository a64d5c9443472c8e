"""Scores a model through the backend that will use it: for validation, and before and after training."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from statistics import fmean

from memsys.analysis.findings import Findings, analyse, headlines
from memsys.analysis.statistics import summarize
from memsys.environment import Environment
from memsys.evaluation import runner
from memsys.evaluation.backend_system import build_system
from memsys.evaluation.benchmark import Episode
from memsys.evaluation.plan import Plan
from memsys.evaluation.play import Evaluator, play_here
from memsys.logs.samples import Stage
from memsys.readers.active import ActiveReader
from memsys.readers.budget import BUDGET
from memsys.training.sources import Source
from memsys.training.verdict import Gain

Scored = tuple[Source, Stage]


def scored_stages(sources: Sequence[Source], stages: Collection[Stage]) -> Iterator[Scored]:
    """A source that has no probe at these stages, such as `alpsbench/utilization`, only teaches."""
    for source in sources:
        present = {probe.stage for episode in source.benchmark.episodes for probe in episode.probes}
        yield from ((source, stage) for stage in stages if stage in present)


def validation_scores(
    spec: str, scored: Sequence[Scored], environment: Environment, budget: int = BUDGET
) -> dict[str, float]:
    """For each source, the mean of its headline metrics."""
    system, reader = build_system(environment, spec), ActiveReader(environment, environment.reader)
    figures: dict[str, list[float]] = {}
    for source, stage in scored:
        evaluator = Evaluator(source.name, source.benchmark, spec, system, reader, budget, environment.seed)
        episodes = [_at(stage, episode) for episode in source.scored("validation", stage)]
        tasks = [(evaluator, episode) for episode in episodes]
        results = summarize(sample for played in play_here(tasks, environment) for sample in played)
        overall = [result for result in results if result.group == "all"]
        names = headlines(source.benchmark.headlines.get(stage, []), overall)
        values = [one.value for one in overall if one.metric in names and one.value is not None]
        figures.setdefault(source.name, []).extend(values)
    return {name: fmean(values or [0.0]) for name, values in figures.items()}


def _at(stage: Stage, episode: Episode) -> Episode:
    return episode.keeping(lambda probe: probe.stage == stage)


def held_out_runs(
    specs: Sequence[str], scored: Sequence[Scored], environment: Environment, folder: Path
) -> list[tuple[Source, Findings]]:
    """An ordinary run for each source and stage. The baselines may change, so none is resumed."""
    shutil.rmtree(folder, ignore_errors=True)
    found: list[tuple[Source, Findings]] = []
    for source, stage in scored:
        if is_held_out(source, stage):
            out = folder / f"{len(found) + 1}-{source.short_name}-{stage}"
            found.append((source, held_out_run(specs, source, stage, environment, out)))
    return found


def is_held_out(source: Source, stage: Stage) -> bool:
    return bool(source.scored("held out", stage))


def held_out_run(
    specs: Sequence[str],
    source: Source,
    stage: Stage,
    environment: Environment,
    out: Path,
    budget: int = BUDGET,
) -> Findings:
    episodes = {episode.id for episode in source.scored("held out", stage)}
    plan = Plan(source.spec, specs, source.selection, stage, budget, episodes=episodes)
    return analyse(runner.run(plan, environment, out))


def gains(
    trained: str, baselines: Collection[str], runs: Sequence[tuple[Source, Findings]]
) -> Iterator[Gain]:
    for source, findings in runs:
        for board in findings.leaderboards:
            for difference in board.differences_of(trained):
                if difference.other in baselines:
                    yield Gain(
                        source.name, board, board.scores[difference.other].value, difference, source.is_unseen
                    )
