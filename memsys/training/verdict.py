"""Whether a trained model is worth using."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from memsys.analysis.differences import Difference
from memsys.analysis.failures import MANY_FAILURES, Failures
from memsys.analysis.findings import Leaderboard


@dataclass(frozen=True)
class Gain:
    """The trained model against one baseline, on one source's held-out users."""

    source: str
    board: Leaderboard
    """That of the trained model's run."""
    before: float | None
    difference: Difference
    is_unseen: bool = False
    """Whether nothing of the source was trained on."""

    @property
    def after(self) -> float | None:
        return self.board.scores[self.difference.system].value

    @property
    def failures(self) -> Failures:
        return self.board.failures[self.difference.system]

    @property
    def has_failed(self) -> bool:
        return self.failures.share >= MANY_FAILURES

    def row(self) -> dict[str, Any]:
        """For the card."""
        return {
            "source": self.source,
            "unseen": self.is_unseen,
            "stage": self.board.stage,
            "metric": self.board.metric,
            "baseline": self.difference.other,
            "before": self.before,
            "after": self.after,
            "gain": self.difference.value,
            "low": self.difference.low,
            "high": self.difference.high,
            "users": self.difference.users,
        }


def verdict(gains: Sequence[Gain], usage: str) -> str:
    """It must beat each baseline somewhere, lose to none anywhere, and seldom fail."""
    if not gains:
        return "Not recommended: no held-out sample compares it with a baseline."
    for gain in gains:
        if gain.has_failed:
            return f"Not recommended: on {gain.source}, {gain.failures.described('it')}"
    for gain in gains:
        if gain.difference.outcome == "worse":
            where = f"on {gain.source}, in {gain.board.metric}"
            return f"Not recommended: it is worse than {gain.difference.other} {where}."
    for baseline in dict.fromkeys(gain.difference.other for gain in gains):
        outcomes = {gain.difference.outcome for gain in gains if gain.difference.other == baseline}
        if outcomes == {"too few users"}:
            return f"Not recommended: too few users were held out to tell it from {baseline}."
        if "better" not in outcomes:
            return f"Not recommended: it is not distinguishable from {baseline}. More users may tell."
    if not (unseen := [gain for gain in gains if gain.is_unseen]):
        elsewhere = "No --unseen source shows whether that carries over"
    elif better := {gain.source: None for gain in unseen if gain.difference.outcome == "better"}:
        elsewhere = f"That carries over to {', '.join(better)}, which it never saw"
    else:
        elsewhere = "On the sources that it never saw, neither a gain nor a loss shows"
    return f"It is better than each baseline. {elsewhere}. Use it with: {usage}"
