"""How far a judge can be trusted, in words."""

from collections.abc import Iterator

from memsys.analysis.failures import MANY_FAILURES
from memsys.logs.judge_record import ANSWER_JUDGE, JudgeRecord, Measurement

MARK = "†"

_CHANCE = 0.5
# For each way of reading a verdict: the check and the figure that test it.
_SKILLS = {
    "choosing the better of two": ("llmbar", "agreement"),
    "yes or no": ("planted", "balanced_accuracy"),
    "rating from 1 to 5": ("planted", "rates_right_higher"),
}
_ANSWER_SKILL = {"telling right answers from wrong": ("answers", "agreement")}
_DETAILS = {
    ("answers", "passes_wrong"): "It passes {} of LoCoMo answers that were written to be wrong.",
    ("answers", "passes_vague"): "It passes {} of those that were written to be vague.",
    ("answers", "tau"): "It orders published LoCoMo runs as their own judges do, with a Kendall's tau of {}.",
    ("llmbar", "picks_first"): "Position: it picks the reply shown first {} of the time; 0.5 is unbiased.",
    ("llmbar", "same_in_both_orders"): "It gives the same verdict in both orders {} of the time.",
    ("llmbar", "length_bias"): "Length: it picks the longer reply more often than people do by {}.",
    ("planted", "prefers_padded"): "It prefers an answer padded with empty words {} of the time.",
    ("planted", "passes_right"): "It passes {} of right answers.",
    ("planted", "passes_vague"): "It passes {} of vague answers.",
    ("planted", "passes_wrong"): "It passes {} of wrong answers.",
    ("planted", "passes_stale"): "It passes {} of stale answers.",
    ("longmemeval", "published_agreement"): "On {data}, it agrees with frontier judges {} of the time.",
    ("bespoke", "pearson"): "On {data}, its ratings correlate with the given ones at {} (Pearson).",
    ("bespoke", "spearman"): "On {data}, its ratings correlate with the given ones at {} (Spearman).",
}
_BUILT_IN = "compares a reply with the gold, by exact checks and a small entailment model"
_MEASURED = "The manual's Results page gives its agreement with people, in English."


def marked(metric: str, is_judged: object) -> str:
    return metric + MARK if is_judged else metric


def _skills(judge: JudgeRecord) -> dict[str, tuple[str, str]]:
    """Those on which its figures rest."""
    if "answers" in judge.checks:
        return _ANSWER_SKILL if judge.only_answers else _SKILLS | _ANSWER_SKILL
    # The built-in judge is the same on every machine, so the manual's figures hold without a check here.
    return {} if judge.model == ANSWER_JUDGE else _SKILLS


def doubt(judge: JudgeRecord) -> str | None:
    """Why its figures should not be relied on, if there is a reason."""
    if judge.outside_english:
        return "unchecked outside English"
    needed = _skills(judge)
    skills: dict[str, list[str]] = {
        "no better than chance": [],
        "often without a verdict": [],
        "unchecked": [],
    }
    for skill, (check, name) in needed.items():
        figure = judge.checks[check].figures.get(name) if check in judge.checks else None
        if check not in judge.checks:
            skills["unchecked"].append(skill)
        elif figure and figure.low <= _CHANCE:
            skills["no better than chance"].append(skill)
        elif not figure or figure.unscored >= MANY_FAILURES * (figure.n + figure.unscored):
            skills["often without a verdict"].append(skill)
    doubts = [
        state if len(affected) == len(needed) else f"{state} at {' and at '.join(affected)}"
        for state, affected in skills.items()
        if affected
    ]
    return ", and ".join(doubts) or None


def heading(judge: JudgeRecord) -> str:
    if not _skills(judge) and not doubt(judge):
        return f"The judge, {judge.model}, {_BUILT_IN}."
    return f"The judge, {judge.model}, is {doubt(judge) or 'better than chance'}."


def caption(judge: JudgeRecord) -> str:
    """Goes with every judged figure."""
    if not _skills(judge):
        return f"{heading(judge)} {_MEASURED}"
    figures = {
        name: figure
        for check, finding in judge.checks.items()
        for name, figure in finding.figures.items()
        if check != "answers"
    }
    parts = []
    on_answers = judge.checks["answers"].figures if "answers" in judge.checks else {}
    if agreement := on_answers.get("agreement"):
        parts.append(
            f"agrees with people on {agreement} of {agreement.n:,} English answers{_unscored(agreement)}"
        )
        figures = {} if judge.only_answers else figures
    if agreement := figures.get("agreement"):
        parts.append(
            f"agrees with people on {agreement} of {judge.checks['llmbar'].data}{_unscored(agreement)}"
        )
    if "passes_wrong" in figures and "passes_right" in figures:
        parts.append(
            f"passes {figures['passes_right']} of right and {figures['passes_wrong']} of wrong answers"
        )
    evidence = f"It {', and '.join(parts)}." if parts else "`memsys check-judge` measures it."
    return f"{heading(judge)} {evidence}"


def details(judge: JudgeRecord) -> Iterator[str]:
    for skill, (check, name) in (_SKILLS | _ANSWER_SKILL).items():
        if (finding := judge.checks.get(check)) and (figure := finding.figures.get(name)):
            data = f"{figure.n:,} NQ301 answers, by people's verdicts" if check == "answers" else finding.data
            basis = data + _unscored(figure)
            yield f"At {skill} it is right {figure} of the time, on {basis}. Chance is 0.5."
    for (check, name), sentence in _DETAILS.items():
        if (finding := judge.checks.get(check)) and (figure := finding.figures.get(name)):
            yield sentence.format(figure, data=finding.data)
    if judge.outside_english:
        yield "The checks are in English, and some of these questions are not. Read a few of its verdicts."
    if not _skills(judge):
        yield _MEASURED
    elif not judge.checks:
        yield "Run `memsys check-judge` with the same --judge, and then this command again."
    if judge.is_reader:
        yield "It also wrote replies that it judged, and models tend to favour their own."


def _unscored(figure: Measurement) -> str:
    return f", leaving out the {figure.unscored} that it failed on" if figure.unscored else ""
