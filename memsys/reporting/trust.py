"""How far a judge can be trusted, in words."""

from collections.abc import Iterator

from memsys.judging.record import JudgeRecord

MARK = "†"

_CHANCE = 0.5
# For each way of reading a verdict: the check and the figure that test it.
_SKILLS = {
    "choosing the better of two": ("llmbar", "agreement"),
    "yes or no": ("planted", "balanced_accuracy"),
    "rating from 1 to 5": ("planted", "rates_right_higher"),
}
_DETAILS = {
    ("llmbar", "picks_first"): "Position: it picks the reply shown first {} of the time; 0.5 is unbiased.",
    ("llmbar", "same_in_both_orders"): "It gives the same verdict in both orders {} of the time.",
    ("llmbar", "length_bias"): "Length: it picks the longer reply more often than people do by {}.",
    ("planted", "prefers_padded"): "It prefers an answer padded with empty words {} of the time.",
    ("planted", "passes_right"): "It passes {} of right answers.",
    ("planted", "passes_vague"): "It passes {} of vague answers.",
    ("planted", "passes_wrong"): "It passes {} of wrong answers.",
    ("planted", "passes_stale"): "It passes {} of stale answers.",
    ("bespoke", "pearson"): "Its ratings correlate with BESPOKE's users' at {} (Pearson).",
    ("bespoke", "spearman"): "Its ratings correlate with BESPOKE's users' at {} (Spearman).",
}


def doubt(judge: JudgeRecord) -> str | None:
    """Why its figures should not be relied on, if there is a reason."""
    weak, untested = [], []
    for skill, (check, name) in _SKILLS.items():
        if check not in judge.checks or name not in judge.checks[check].figures:
            untested.append(skill)
        elif judge.checks[check].figures[name].low <= _CHANCE:
            weak.append(skill)
    doubts = [
        state if len(skills) == len(_SKILLS) else f"{state} at {' and at '.join(skills)}"
        for state, skills in (("no better than chance", weak), ("unchecked", untested))
        if skills
    ]
    return ", and ".join(doubts) or None


def heading(judge: JudgeRecord) -> str:
    return f"The judge, {judge.model}, is {doubt(judge) or 'better than chance'}."


def caption(judge: JudgeRecord) -> str:
    """Goes with every judged figure."""
    figures = {name: figure for finding in judge.checks.values() for name, figure in finding.figures.items()}
    parts = []
    if "agreement" in figures:
        parts.append(f"agrees with people on {figures['agreement']} of {judge.checks['llmbar'].data}")
    if "passes_wrong" in figures and "passes_right" in figures:
        parts.append(
            f"passes {figures['passes_right']} of right and {figures['passes_wrong']} of wrong answers"
        )
    evidence = f"It {', and '.join(parts)}." if parts else "`memsys check-judge` measures it."
    return f"{heading(judge)} {evidence}"


def details(judge: JudgeRecord) -> Iterator[str]:
    for skill, (check, name) in _SKILLS.items():
        if (finding := judge.checks.get(check)) and (figure := finding.figures.get(name)):
            unscored = f", {figure.unscored} of them unscored" if figure.unscored else ""
            yield f"At {skill} it is right {figure} of the time, on {finding.data}{unscored}. Chance is 0.5."
    for (check, name), sentence in _DETAILS.items():
        if (finding := judge.checks.get(check)) and (figure := finding.figures.get(name)):
            yield sentence.format(figure)
    if not judge.checks:
        yield "Run `memsys check-judge` with the same --judge, and then this command again."
    if judge.is_reader:
        yield "It is also the model that wrote the replies, and models tend to favour their own."
