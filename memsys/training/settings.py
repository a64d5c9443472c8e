"""What a `memsys train` command asks for. The command line imports this, so it must not import torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from memsys.io.selection import Selection
from memsys.training.card import Kind


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float
    batch_size: int
    """Examples in one step, however many processes share them."""
    micro_batch_size: int | None = None
    """Examples that a process holds in memory at once. Their gradients accumulate until the step."""


@dataclass(frozen=True)
class Job:
    kind: Kind
    sources: Sequence[str]
    selection: Selection
    schedule: Schedule
    model: str | None = None
    baselines: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    unseen: Sequence[str] | None = ()
    """Sources that are only scored. None stands for a synthetic one that needs no download."""
    control: str = "shuffled"
    """For a reader: the backend with whose memories it must do worse than with the gold ones."""
    extractor: str = "rules"
    """For an updater: the extractor with whose memories it is scored."""
    score_limit: int | None = None
    """The most episodes of one source that are scored, in validation and at the end."""
