"""How often a system gave no output, which a score of 0 alone does not tell from a wrong one."""

from collections.abc import Iterable
from dataclasses import dataclass

from memsys.logs.samples import Sample

MANY_FAILURES = 0.1
"""The share of samples from which a score says more about a fault than about a design."""


@dataclass(frozen=True)
class Failures:
    count: int
    total: int
    first: str

    @property
    def share(self) -> float:
        return self.count / max(1, self.total)

    def described(self, system: str) -> str:
        kind = self.first.partition(":")[0]
        return f"{system} failed on {self.count:,} of {self.total:,} samples ({kind}), which score worst."


def failures(samples: Iterable[Sample], system: str) -> Failures:
    scored = [sample for sample in samples if sample.system == system and sample.scores]
    causes = [sample.failure for sample in scored if sample.failure]
    return Failures(len(causes), len(scored), causes[0] if causes else "")
