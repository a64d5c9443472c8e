"""Predictions in a benchmark's official format: writing a run's, and scoring anyone's."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from memsys.environment import Environment
from memsys.errors import InputError
from memsys.evaluation.benchmark import Benchmark
from memsys.evaluation.judging import judge_tasks, open_ended
from memsys.evaluation.plan import benchmark_specs
from memsys.io.files import file_name, write_jsonl
from memsys.io.selection import Selection
from memsys.judges.active import ActiveJudge
from memsys.judges.judge import Judge
from memsys.judges.judge_pass import judge_one, judge_samples
from memsys.logs.samples import Sample
from memsys.runtime import registry


def write_submission(benchmark: Benchmark, samples: Sequence[Sample], out: Path) -> None:
    """Write one system's samples under `predictions/SYSTEM/`."""
    folder = out / "predictions" / file_name(samples[0].system)
    for name, rows in benchmark.submission(samples).items():
        write_jsonl(folder / name, rows)


def score_submission(
    spec: str, path: Path, selection: Selection, environment: Environment, judge: ActiveJudge | None = None
) -> list[Sample]:
    (name, spec), *others = (specs := benchmark_specs(spec)).items()
    if others:
        raise InputError(f"A file holds the predictions for one benchmark. Name one of: {', '.join(specs)}.")
    if not path.is_file():
        raise InputError(f"No such predictions file: {path}")
    kind: Any = environment.parts.find("benchmark", spec).factory
    spec = registry.with_options(spec, {**kind.submission_options(path), **registry.parse(spec)[1]})
    benchmark: Benchmark = environment.build("benchmark", spec, selection)
    if judge:
        if benchmark.judging == "never":
            raise InputError(f"{name} has no judged metric. Leave out --judge.")
        judge.assign(open_ended({name: benchmark}))
    scores = benchmark.score_submission(path)
    samples = [
        Sample(
            name,
            path.name,
            probe.id,
            episode.user,
            probe.stage,
            probe.grouped(scores[probe.id]),
            0,
            0,
            0.0,
            None,
        )
        for episode in benchmark.episodes
        for probe in episode.probes
        if probe.id in scores
    ]
    if not judge:
        return samples
    outputs = benchmark.submitted(path)
    given = [
        replace(sample, memories=list(output.memories), answer=output.answer)
        for sample in samples
        if (output := outputs.get(sample.id))
    ]
    guard = environment.parts.guard_of("benchmark")
    judged = {
        result.id: result for result in judge_samples(list(judge_tasks(benchmark, given, {}, guard)), judge)
    }
    missing = [sample for sample in samples if sample.id not in judged]
    judged |= {
        task.sample.id: judge_one(task, Judge(None)) for task in judge_tasks(benchmark, missing, {}, guard)
    }
    return [judged[sample.id].applied_to(sample) for sample in samples]
