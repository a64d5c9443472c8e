"""Who judged a run, and what is known of that judge."""

from pydantic import BaseModel

ANSWER_JUDGE = "answers"
"""The SPEC of the built-in judge of answers."""


class Measurement(BaseModel):
    value: float
    low: float
    high: float
    n: int
    unscored: int = 0

    def __str__(self) -> str:
        return f"{self.value:.2f} [{self.low:.2f}, {self.high:.2f}]"


class CheckResult(BaseModel):
    """The outcome of one check."""

    data: str
    source: str
    """The same for checks that draw on the same data, however many items they take."""
    figures: dict[str, Measurement]

    @property
    def size(self) -> int:
        return max((figure.n + figure.unscored for figure in self.figures.values()), default=0)


class JudgeRecord(BaseModel):
    model: str
    identity: str
    """Covers the weights, dtype, kind of device and the way in which verdicts are read."""
    is_reader: bool = False
    only_answers: bool = False
    """Whether it was asked nothing but whether answers are right."""
    outside_english: bool = False
    """Whether it judged answers to questions in another language."""
    checks: dict[str, CheckResult] = {}
