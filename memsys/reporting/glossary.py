"""What a run's stages, metrics and rows mean."""

from collections.abc import Iterator

from memsys.analysis.findings import Findings, stage_title
from memsys.logs.samples import STAGE_DESCRIPTIONS, Stage


def stage_description(findings: Findings, stage: Stage) -> str:
    if findings.run.manifest.kind == "check":
        return "The judge is tested on items whose right verdict is known."
    return STAGE_DESCRIPTIONS[stage]


def metric_descriptions(findings: Findings, benchmark: str, stage: Stage) -> dict[str, str]:
    """Of the stage's metrics that have one."""
    metrics = dict.fromkeys(
        r.metric for r in findings.results if (r.benchmark, r.stage) == (benchmark, stage)
    )
    return {name: text for name in metrics if (text := findings.definitions[benchmark].metric(name))}


def system_descriptions(findings: Findings) -> dict[str, str]:
    """Of the systems that have samples."""
    played = dict.fromkeys(sample.key[:2] for sample in findings.run.samples)
    return {system: findings.definitions[benchmark].system(system) for benchmark, system in played}


def glossary(findings: Findings) -> Iterator[tuple[str, list[str]]]:
    """Titles with their lines, for a report in plain text."""
    yield "Systems", [f"{name}: {text}" for name, text in system_descriptions(findings).items()]
    for benchmark, stage in findings.parts:
        lines = [f"{name}: {text}" for name, text in metric_descriptions(findings, benchmark, stage).items()]
        yield f"Metrics of {stage_title(benchmark, stage)}", [stage_description(findings, stage), *lines]
