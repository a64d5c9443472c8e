"""The log as one flat table: a row for each sample, and a column for each metric."""

from memsys.analysis.differences import sample_value
from memsys.logs.folder import RunLog
from memsys.logs.samples import Sample

_TEXTS = ("query", "expected", "answer", "failure")
_COSTS = ("context_tokens", "prompt_tokens", "completion_tokens", "seconds")


def flat_table(run: RunLog) -> list[list[object]]:
    """The first row is the header."""
    metrics = list(dict.fromkeys(score.metric for sample in run.samples for score in sample.scores))
    before = ["benchmark", "stage", "system", "role", "id", "user", "seed", "groups"]
    after = [*_COSTS, *_TEXTS]
    taken = {*before, *after}
    headings = []
    for heading in metrics:
        while heading in taken:
            heading = f"score:{heading}"
        taken.add(heading)
        headings.append(heading)

    def row(sample: Sample) -> list[object]:
        role = run.manifest.benchmarks[sample.benchmark].systems[sample.system].role
        groups = "; ".join(dict.fromkeys(score.group for score in sample.scores if score.group != "all"))
        return [
            *(
                sample.benchmark,
                sample.stage,
                sample.system,
                role,
                sample.id,
                sample.user,
                sample.seed,
                groups,
            ),
            *(sample_value(sample, metric) for metric in metrics),
            *(getattr(sample, name) for name in after),
        ]

    return [[*before, *headings, *after], *map(row, run.samples)]
