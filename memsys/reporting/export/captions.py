"""The sentences that let a table or a figure be read without its report."""

from collections.abc import Iterable, Iterator, Sequence

from memsys.analysis.diagnosis import Diagnosis
from memsys.analysis.findings import Findings, Leaderboard
from memsys.analysis.statistics import Result
from memsys.logs.judge_record import JudgeRecord
from memsys.logs.merging import COSTS_DIFFER
from memsys.logs.samples import ROLES
from memsys.reporting.costs import COST_NOTE
from memsys.reporting.tables import footnote

_ROLES = ROLES | {
    "control": "A control that has no memory of this user.",
    "reference": "A reference that has gold memories or a larger budget, and is not a competitor.",
}


def of_scores(results: Sequence[Result], findings: Findings, intervals: str) -> Iterator[str]:
    """`intervals` is what shows them, such as brackets."""
    benchmark, stage = results[0].benchmark, results[0].stage
    # To define every metric would make the caption longer than the table.
    metrics = dict.fromkeys(result.metric for result in results)
    headlines = [one.metric for one in findings.leaderboards_of(benchmark, stage) if one.metric in metrics]
    yield from _of_metrics(findings, benchmark, headlines)
    lower_is_better = findings.run.manifest.benchmarks[benchmark].lower_is_better
    if lower := [metric for metric in metrics if metric in lower_is_better and metric not in headlines]:
        yield f"Lower is better in {', '.join(lower)}."
    yield (
        f"{intervals} are 95% confidence intervals, with users as the independent unit "
        f"(n = {_span(result.n for result in results)} samples)."
    )
    if unscored := max(result.unscored for result in results):
        yield f"Samples that could not be scored are left out (at most {unscored:,} for any score)."
    shown = dict.fromkeys(result.system for result in results)
    failed = {name: set[str]() for name in shown}
    for sample in findings.run.samples:
        if sample.failure and (sample.benchmark, sample.stage) == (benchmark, stage) and sample.scores:
            failed.get(sample.system, set()).add(sample.id)
    if counts := [f"{len(ids):,} of {name}" for name, ids in failed.items() if ids]:
        yield f"Samples that failed get the worst score: {', '.join(counts)}."
    yield from _of_controls(findings, benchmark, shown)
    yield from _of_judge(findings.judge(benchmark) if any(result.judged for result in results) else None)


def of_differences(board: Leaderboard, findings: Findings, intervals: str) -> Iterator[str]:
    pairs = board.differences
    yield from _of_metrics(findings, board.benchmark, [board.metric])
    yield (
        f"Each difference is paired on the same samples (n = {_span(one.n for one in pairs)}; "
        f"users: {_span(one.users for one in pairs)})."
    )
    if any(one.low is not None for one in pairs):
        yield (
            f"{intervals} are 95% confidence intervals from a bootstrap over users, corrected so that all of "
            "them hold at once. Where one includes 0, the two systems are not distinguishable."
        )
    if any(one.low is None for one in pairs):
        yield "A difference without an interval has too few users for one."
    yield from _of_controls(
        findings, board.benchmark, (name for one in pairs for name in (one.system, one.other))
    )
    yield from _of_judge(board.judge)


def of_losses(alike: Sequence[Diagnosis], intervals: str) -> Iterator[str]:
    amounts = [loss.amount for diagnosis in alike for loss in diagnosis.losses]
    yield (
        "A stage's loss is how much the score rises when gold data replaces its output, with gold at the "
        f"earlier stages too (n = {_span(one.n for one in amounts)} samples). "
        "The score and the losses add up to the best possible score."
    )
    if any(one.low is not None for one in amounts):
        yield f"{intervals} are 95% confidence intervals, with users as the independent unit."
    if any(one.low is None for one in amounts):
        yield "A loss without an interval has too few users for one."
    yield from dict.fromkeys(caveat for diagnosis in alike for caveat in diagnosis.caveats)
    yield from _of_judge(alike[0].judge)


def of_costs(findings: Findings) -> list[str]:
    """A comparison warns where its runs did not play the same samples."""
    return [COST_NOTE, *(note for note in findings.run.manifest.notes if COSTS_DIFFER in note)]


def _of_metrics(findings: Findings, benchmark: str, metrics: Iterable[str]) -> list[str]:
    described = {metric: findings.definitions[benchmark].metric(metric) for metric in metrics}
    return [f"{metric}: {text}" for metric, text in described.items() if text]


def _of_controls(findings: Findings, benchmark: str, names: Iterable[str]) -> list[str]:
    systems = findings.run.manifest.benchmarks[benchmark].systems
    alike: dict[str, list[str]] = {}
    for name in dict.fromkeys(name for name in names if systems[name].role != "backend"):
        role = systems[name].role
        # A control's own description is about how to run it, which the reader of a paper does not need.
        text = findings.definitions[benchmark].system(name) if role in ("shortcut", "leak") else _ROLES[role]
        alike.setdefault(text, []).append(name)
    return [f"{', '.join(members)}: {text}" for text, members in alike.items()]


def _of_judge(judge: JudgeRecord | None) -> list[str]:
    return [footnote(judge)] if judge else []


def _span(counts: Iterable[int]) -> str:
    lowest, *others = sorted(set(counts))
    return f"{lowest:,} to {others[-1]:,}" if others else f"{lowest:,}"
