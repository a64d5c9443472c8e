"""Findings in plain words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from memsys.analysis.bootstrap import MIN_USERS
from memsys.analysis.diagnosis import READER, Diagnosis, Loss, listed
from memsys.analysis.differences import Difference, Outcome
from memsys.analysis.failures import MANY_FAILURES
from memsys.analysis.findings import Findings, Leaderboard, stage_title
from memsys.analysis.power import TIE
from memsys.logs.judge_record import JudgeRecord
from memsys.logs.samples import Stage
from memsys.reporting import trust
from memsys.reporting.figures import gap, number, plural, users_to_settle
from memsys.reporting.tables import MANY_GROUPS

Tone = Literal["clear", "open", "warning"]

METHOD = (
    "Brackets hold 95% confidence intervals. They treat a user, not a sample, as the independent unit, "
    "because one user's samples are alike. For a mean on a bounded scale they are Korn and Graubard's. "
    "Two systems are compared on the same samples, with a bootstrap over users, and the intervals of all "
    "differences at one stage are widened so that they hold together. A difference is called not "
    "distinguishable if it could be chance. That does not mean equal: the interval shows how large it could "
    "still be. The users needed are those at which a paired t test has 80% power, if the difference and its "
    "spread stay as observed."
)

_BASELINES = ("control", "shortcut")
_MOST_NAMED = 4
_TO_OTHERS: dict[Outcome, str] = {
    "better": "{leader} beats {names}.",
    "worse": "On the samples that they share, {leader} loses to {names}.",
    "not distinguishable": "The gap between {leader} and {names} could be chance.",
    "too few users": "There are too few users to compare {leader} with {names}.",
}
_TO_BASELINE: dict[Outcome, str] = {
    "better": "It is beaten by {names}.",
    "worse": "It beats {names}.",
    "not distinguishable": "Its gap to {names} could be chance.",
    "too few users": "There are too few users to compare it with {names}.",
}


@dataclass(frozen=True)
class Verdict:
    topic: str
    tone: Tone
    heading: str
    details: list[str]
    is_main: bool = False

    def __str__(self) -> str:
        return "\n  ".join([f"{self.topic}: {self.heading}", *self.details])


def verdicts(findings: Findings) -> list[Verdict]:
    """For each benchmark: its last stage, the diagnoses, and then the earlier stages. Then the judges."""
    is_check = findings.run.manifest.kind == "check"
    found = [verdict for part in findings.parts for verdict in _left_unscored(findings, *part)]
    for benchmark in () if is_check else findings.run.manifest.benchmarks:
        leaderboards = [board for board in findings.leaderboards if board.benchmark == benchmark]
        stages = [_with_judge(_verdict(board), board.judge) for board in leaderboards]
        stages = [
            replace(verdict, details=[*verdict.details, *weak_groups(findings, board)])
            for verdict, board in zip(stages, leaderboards, strict=True)
        ]
        blames = [blame(diagnosis) for diagnosis in findings.diagnoses if diagnosis.benchmark == benchmark]
        found += [*(replace(last, is_main=True) for last in stages[:1]), *blames, *stages[1:]]
    for judge in findings.judges:
        tone: Tone = "warning" if trust.doubt(judge) else "clear"
        found.append(Verdict("The judge", tone, trust.heading(judge), [*trust.details(judge)], is_check))
    return found


def stage_verdicts(findings: Findings, benchmark: str, stage: Stage) -> list[Verdict]:
    """One for each headline metric. A check of a judge ranks nothing."""
    boards = [] if findings.run.manifest.kind == "check" else findings.leaderboards_of(benchmark, stage)
    ranked = (_with_judge(_verdict(board), board.judge) for board in boards)
    return [*_left_unscored(findings, benchmark, stage), *ranked]


def weak_groups(findings: Findings, board: Leaderboard) -> Iterator[str]:
    """Where the groups are too many to take in, such as the kinds of `pitfalls`, each backend's worst."""
    for name in (name for name in board.scores if board.systems[name].role == "backend"):
        wanted = (board.benchmark, board.stage, board.metric, name)
        groups = [
            (r.value, r.group)
            for r in findings.results
            if (r.benchmark, r.stage, r.metric, r.system) == wanted
            and r.value is not None
            and r.group != "all"
            and ":" not in r.group
        ]
        worst_first = sorted(groups, key=lambda one: (-abs(one[0] - board.best), one[1]))
        short = [f"{group} ({value:.2f})" for value, group in worst_first if value != board.best]
        if len(groups) > MANY_GROUPS and short:
            yield f"{name} is weakest at {_some(short)}."


def _left_unscored(findings: Findings, benchmark: str, stage: Stage) -> Iterator[Verdict]:
    if findings.leaderboards_of(benchmark, stage):
        return
    samples = (s for s in findings.run.samples if (s.benchmark, s.stage) == (benchmark, stage))
    if causes := [sample.judge_failures[0] for sample in samples if sample.judge_failures]:
        heading = f"There is no verdict: the judge failed on {plural(len(causes), 'sample')}."
        yield Verdict(stage_title(benchmark, stage), "warning", heading, causes[:1], is_main=True)


def _with_judge(verdict: Verdict, judge: JudgeRecord | None) -> Verdict:
    if not judge:
        return verdict
    verdict = replace(verdict, details=[*verdict.details, trust.caption(judge)])
    if doubt := trust.doubt(judge):
        return replace(
            verdict, tone="warning", heading=f"The judge is {doubt}. By its scores: {verdict.heading}"
        )
    return verdict


def topic_of(board: Leaderboard) -> str:
    return f"{board.title}, by {board.metric}"


def _verdict(board: Leaderboard) -> Verdict:
    topic = topic_of(board)
    backends = [name for name in board.scores if board.systems[name].role == "backend"]
    if not backends:
        return Verdict(topic, "open", f"No backend was scored here.{_on_reader(board)}", [*_on_gold(board)])
    if all(board.failures[name].share == 1 for name in backends):
        error = board.failures[backends[0]].first[:300]
        heading = f"There is no verdict: {_some(backends)} failed on every sample. The first error: {error}"
        return Verdict(topic, "warning", heading, [])
    tone, heading = _heading(board, backends)
    if tone == "warning":
        heading += _on_reader(board)
    failed = {name: counted for name, counted in board.failures.items() if counted.count}
    if broken := [name for name, counted in failed.items() if counted.share >= MANY_FAILURES]:
        tone, heading = "warning", f"{heading} But {_some(broken)} failed on many samples."
    details = [_on_leader(board, backends[0]), *(counted.described(name) for name, counted in failed.items())]
    details += _on_unscored(board)
    if any(difference.low is not None for difference in board.differences):
        details += [*_on_other_backends(board, backends), *_on_baselines(board, backends), *_on_gold(board)]
    return Verdict(topic, tone, heading, details)


def _on_unscored(board: Leaderboard) -> Iterator[str]:
    counts = {name: result.unscored for name, result in board.scores.items() if result.unscored}
    if len(counts) == len(board.scores) and len(set(counts.values())) == 1:
        samples = plural(max(counts.values()), "sample")
        yield f"Each system's mean leaves out {samples} that could not be scored."
    elif counts:
        named = [f"{name} ({count:,})" for name, count in counts.items()]
        yield f"Samples that could not be scored are left out for {_some(named)}."


def _heading(board: Leaderboard, backends: Sequence[str]) -> tuple[Tone, str]:
    """Who leads, and then how sure that is. With several readers, each backend has controls of its own."""
    leader = backends[0]
    to_controls, to_others = _against(board, leader, *_BASELINES), _against(board, leader, "backend")
    if not to_controls and not to_others:
        return (
            "open",
            f"{leader} scores {_score(board, leader)}, with no backend or control to compare it with.",
        )
    unbeaten = {
        name: [d for d in _against(board, name, *_BASELINES) if d.outcome != "better"] for name in backends
    }
    strongest = unbeaten[leader][0] if unbeaten[leader] else None
    ahead = _leaders(board, backends, unbeaten[leader])
    if outscored := strongest and strongest.advantage < -TIE:
        lead = (
            f"{strongest.other}, a baseline that any backend should beat, leads "
            f"({_score(board, strongest.other)} against {_score(board, leader)} for {leader})"
        )
    elif ahead != [leader]:
        lead = f"{_some(ahead)} tie for the lead"
    else:
        lead = f"{leader} leads" if backends[1:] else f"{leader} scores better than its controls"
    if all(difference.outcome == "too few users" for difference in board.differences):
        users = max(difference.users for difference in board.differences)
        return "warning", f"{lead}. Too few users to tell: {users}, and at least {MIN_USERS} are needed."
    if strongest:
        if sound := [name for name in backends if not unbeaten[name]]:
            doubt = f"The controls are beaten only by {_some(sound)}."
        elif outscored or strongest.other in ahead:
            doubt = "No backend beats the controls."
        elif backends[1:]:
            doubt = f"No backend beats the controls: the gap to {strongest.other} could be chance."
        else:
            doubt = f"But the gap to {strongest.other} could be chance."
        return "warning", f"{lead}. {doubt}{_to_settle(strongest)}"
    if all(difference.outcome == "better" for difference in to_others):
        beaten = ["its controls"] if to_controls else []
        if backends[1:] and len(to_others) == len(backends) - 1:
            return "clear", f"{leader} is best: it beats {listed([*beaten, 'every other backend'])}."
        return "clear", f"{leader} beats {_some([*beaten, *(one.other for one in to_others)])}."
    close = [difference for difference in to_others if difference.outcome != "better"]
    behind = [difference for difference in close if difference.other not in ahead]
    subject = "It" if ahead == [leader] else leader
    beaten = ["its controls"] if to_controls else []
    beaten += [difference.other for difference in to_others if difference.outcome == "better"]
    doubt = f" {subject} beats {_some(beaten)}." if beaten else ""
    if behind:
        whose = f"{subject} beats {_some(beaten)}, but its" if beaten else "But the"
        doubt = f" {whose} lead over {_some([difference.other for difference in behind])} could be chance."
    # One figure must do for all of them, so it is that of the pair that is hardest to tell apart.
    hardest = max(behind or close, key=lambda difference: difference.users_needed or 0)
    return "open", f"{lead}.{doubt}{_to_settle(hardest)}"


def _leaders(board: Leaderboard, backends: Sequence[str], to_controls: Sequence[Difference]) -> list[str]:
    """The backends with the best score, and the controls that have it too."""
    best = board.scores[backends[0]].value or 0.0
    tied = [name for name in backends if abs(best - (board.scores[name].value or 0.0)) < TIE]
    return [*tied, *(difference.other for difference in to_controls if abs(difference.value) < TIE)]


def _to_settle(difference: Difference) -> str:
    """A sentence to append, if the difference is not distinguishable."""
    if difference.outcome != "not distinguishable":
        return ""
    if difference.users_needed is None:
        return " The scores are equal, so more users may not help."
    return f" It would take {users_to_settle(difference.users_needed)} users to tell."


def _on_leader(board: Leaderboard, leader: str) -> str:
    cost = board.costs[leader]
    memory = f", {cost.context_tokens:,.0f} of them recalled memory" if cost.context_tokens else ""
    spent = f"{cost.model_tokens:,.0f} language-model tokens per sample{memory}" if cost.model_tokens else ""
    return f"{leader} scores {_score(board, leader)} on {plural(board.scores[leader].n, 'sample')}. " + (
        f"It uses {spent}." if spent else "It uses none of the run's language models."
    )


def _on_other_backends(board: Leaderboard, backends: Sequence[str]) -> Iterator[str]:
    to_others = _against(board, backends[0], "backend")
    for outcome, sentence in _TO_OTHERS.items():
        if named := [f"{d.other} ({gap(d, board.top)})" for d in to_others if d.outcome == outcome]:
            yield sentence.format(leader=backends[0], names=_some(named))


def _on_baselines(board: Leaderboard, backends: Sequence[str]) -> Iterator[str]:
    for baseline in (name for name in board.scores if board.systems[name].role in _BASELINES):
        met = [d for d in board.differences if d.other == baseline and d.system in backends]
        sentences = [
            sentence.format(names="every backend" if len(names) == len(backends) > 1 else _some(names))
            for outcome, sentence in _TO_BASELINE.items()
            if (names := [difference.system for difference in met if difference.outcome == outcome])
        ]
        if sentences:
            role = board.systems[baseline].role
            yield f"{baseline} (a {role}) scores {_score(board, baseline)}. {' '.join(sentences)}"


def _on_reader(board: Leaderboard) -> str:
    """A sentence to append, if gold memories do not lift the reader above the rows that have no memory.

    It belongs in the heading, which is all that a command prints: the backends may not be to blame.
    """
    if board.stage != "generation":
        return ""
    oracles = [name for name in board.scores if board.systems[name].spec == "oracle"]
    unbeaten = [list(_unbeaten_by_gold(board, name)) for name in oracles]
    if not unbeaten or not all(unbeaten):  # With several readers, one that works is enough to rank by.
        return ""
    return (
        f" Even with gold memories ({oracles[0]}, {_score(board, oracles[0])}), the reader is not shown "
        f"to beat {_some(unbeaten[0])}."
    )


def _unbeaten_by_gold(board: Leaderboard, oracle: str) -> Iterator[str]:
    for difference in _against(board, oracle, *_BASELINES):
        # A good reader may need many users to prove its lead over a strong shortcut. That is no failure.
        leads_a_shortcut = board.systems[difference.other].role == "shortcut" and difference.advantage > TIE
        if difference.outcome in ("not distinguishable", "worse") and not leads_a_shortcut:
            yield difference.other


def _on_gold(board: Leaderboard) -> Iterator[str]:
    for difference in board.differences:
        specs = board.systems[difference.system].spec, board.systems[difference.other].spec
        if specs == ("oracle", "none") and difference.outcome in ("not distinguishable", "worse"):
            yield (
                f"Even {difference.system}, with gold memories, is not shown to beat {difference.other} "
                f"({gap(difference, board.top)}). "
                "Ranking the backends needs a stronger reader or more users."
            )


def blame(diagnosis: Diagnosis) -> Verdict:
    return _with_judge(_blame(diagnosis), diagnosis.judge)


def _largest(losses: Sequence[Loss]) -> list[Loss]:
    """Several if they tie, and none if nothing is lost."""
    most = max(loss.amount.value for loss in losses)
    return [loss for loss in losses if most - loss.amount.value < TIE < most]


def _blame(diagnosis: Diagnosis) -> Verdict:
    topic = f"Diagnosis of {diagnosis.system} on {diagnosis.benchmark}, by {diagnosis.metric}"
    first, top = diagnosis.losses[0].amount, diagnosis.top
    size = f"{plural(first.n, 'sample')} of {plural(first.users, 'user')}"
    details = [f"It scores {number(diagnosis.score, top)} on {size}."]
    if not (worst := _largest(diagnosis.losses)):
        return Verdict(
            topic, "clear", "Nothing is lost: gold would not raise the score.", details + diagnosis.caveats
        )
    if worst[0].stage != READER:
        details.append("The score rises by that much when gold takes the place of the backend's work there.")
    if worst[-1].stage == READER:
        details.append("That much is still lost when the reader is given the gold memories.")
    if worst[0].stage == READER and (memory := _largest(diagnosis.losses[:-1])):
        details.append(f"Within the memory, most is lost {_described(memory, top)}")
    if any(loss.amount.value < -TIE for loss in diagnosis.losses):
        details.append("A negative loss means that the score fell when that stage was given gold.")
    return Verdict(topic, "open", f"Most is lost {_described(worst, top)}", details + diagnosis.caveats)


def _described(tied: Sequence[Loss], top: float) -> str:
    doubts = {"too few users": " There are too few users to tell if that is chance.", "better": ""}
    amount = next((loss.amount for loss in tied if loss.amount.outcome != "better"), tied[0].amount)
    doubt = doubts.get(amount.outcome, " That could be chance.")
    if amount.users_needed:
        doubt += _to_settle(amount)
    size = f"{number(amount.value, top)} each" if tied[1:] else gap(amount, top, signed=False)
    return f"{listed([loss.where for loss in tied])}: {size}.{doubt}"


def _against(board: Leaderboard, system: str, *roles: str) -> list[Difference]:
    matching = [d for d in board.differences_of(system) if board.systems[d.other].role in roles]
    return sorted(matching, key=lambda difference: difference.advantage)


def _score(board: Leaderboard, system: str) -> str:
    return number(board.scores[system].value or 0.0, board.top)


def _some(names: Sequence[str]) -> str:
    if len(names) <= _MOST_NAMED:
        return listed(names)
    return listed([*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more"])
