"""Hands a run's outputs to a judge: at the run's end, or later with no backend and no reader."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import BaseModel, PositiveInt, ValidationError

from memsys.environment import Environment
from memsys.errors import InputError, first_problem
from memsys.evaluation.benchmark import Benchmark, Played, Probe
from memsys.evaluation.plan import build_benchmarks
from memsys.io.selection import Selection
from memsys.judges.active import ActiveJudge, open_judge
from memsys.judges.judge import Judge
from memsys.judges.judge_pass import JudgeTask, judge_run
from memsys.logs.folder import RunFolder, RunLog
from memsys.logs.samples import Judgement, Sample, Stage, by_system
from memsys.reporting.writing import write_reports
from memsys.runtime.timeouts import Guard
from memsys.runtime.trust import confirm


class _Settings(BaseModel, strict=True):
    """Those of a manifest that it takes to build the benchmark again."""

    benchmark: str
    model: str
    split: str | None
    limit: PositiveInt | None
    seed: int
    stage: Stage | None = None


def open_ended(benchmarks: Mapping[str, Benchmark]) -> list[str]:
    """Those that ask a judge more than whether an answer is right."""
    return [name for name, benchmark in benchmarks.items() if benchmark.judging != "answers"]


def judge_tasks(
    benchmark: Benchmark, samples: Sequence[Sample], specs: Mapping[str, str], guard: Guard | None
) -> Iterator[JudgeTask]:
    """Episode by episode, because the prompts about one user open alike.

    `specs` are by the names of the systems. A benchmark knows its reference only by the SPEC.
    """
    by_id: dict[str, list[tuple[Sample, Sample]]] = {}
    for sample in samples:
        by_id.setdefault(sample.id, []).append(
            (sample, replace(sample, system=specs.get(sample.system, sample.system)))
        )
    for episode in benchmark.episodes:
        played = by_system(shown for probe in episode.probes for _, shown in by_id.get(probe.id, ()))
        for probe in episode.probes:
            for sample, shown in by_id.get(probe.id, ()):
                ask = partial(_ask, benchmark, probe, shown, played)
                yield JudgeTask(sample, ask, guard, benchmark.lower_is_better)


def _ask(benchmark: Benchmark, probe: Probe, sample: Sample, played: Played, judge: Judge) -> Judgement:
    judgement = benchmark.judge(judge, probe, sample, played)
    return replace(judgement, scores=probe.grouped(judgement.scores)) if probe.tags else judgement


def judge_benchmarks(
    run: RunLog,
    benchmarks: Mapping[str, Benchmark],
    judge: ActiveJudge,
    environment: Environment,
    folder: RunFolder,
) -> RunLog:
    tasks: list[JudgeTask] = []
    for name, benchmark in benchmarks.items():
        samples = [sample for sample in run.samples if sample.benchmark == name]
        specs = {system: info.spec for system, info in run.manifest.benchmarks[name].systems.items()}
        tasks += judge_tasks(benchmark, samples, specs, environment.parts.guard_of("benchmark"))
    return judge_run(run, tasks, judge, folder, sorted(environment.parts.code("benchmark").values()))


def judge_again(
    path: Path, data: Path | None, new_environment: Callable[..., Environment], trust_code: bool = False
) -> RunLog:
    """`new_environment` is called with the run's model and `seed`."""
    folder = RunFolder(path)
    folder.existing()  # Before locking, which would make the folder.
    with folder.locked():
        manifest = folder.existing()
        if manifest.kind != "run":
            advice = " Repeat its command with another --judge." if manifest.kind == "experiment" else ""
            raise InputError(f"{path} holds no single run, but one of the kind '{manifest.kind}'.{advice}")
        if not manifest.played:
            raise InputError(f"The run in {path} is not finished. Repeat its command to resume it.")
        try:
            settings = _Settings.model_validate(manifest.settings)
        except ValidationError as error:
            raise InputError(
                f"The settings of the run in {path} are damaged: {first_problem(error)}."
            ) from None
        if settings.benchmark in manifest.code:
            raise InputError(
                f"The benchmark of {path} was a program's class. Repeat that call with another judge."
            )
        systems = [(name, system) for name, c in manifest.benchmarks.items() for system in c.systems]
        samples = sorted(folder.all_samples(manifest), key=lambda s: (systems.index(s.key[:2]), s.position))
        for spec in (settings.benchmark, settings.model):
            confirm(spec, path / "manifest.json", trust_code)
        environment = new_environment(settings.model, seed=settings.seed)
        selection = Selection(data, settings.split, settings.limit, settings.seed)
        built = build_benchmarks(settings.benchmark, selection, environment, settings.stage)
        played = {sample.benchmark for sample in samples}
        answered = {sample.benchmark for sample in samples if sample.stage == "generation"}
        benchmarks = {
            name: one
            for name, one in built.items()
            if one.judging != "never" and name in (answered if one.judging == "answers" else played)
        }
        if not benchmarks:
            raise InputError(f"The run in {path} has no judged metric.")
        for name, digest in (item for benchmark in benchmarks.values() for item in benchmark.data.items()):
            if manifest.data.get(name) != digest:
                raise InputError(
                    f"{name} is not what the run in {path} was made on. Judging needs the same --data, and "
                    f"the same contents in any file that '{settings.benchmark}' names."
                )
        judge = open_judge(environment, open_ended(benchmarks))
        environment.runtime.announce(judge.environment.model_names)
        judged = judge_benchmarks(RunLog(manifest, samples), benchmarks, judge, environment, folder)
        write_reports(judged, path)
    return judged
