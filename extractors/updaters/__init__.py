"""Two ways to decide what a new memory does to the ones already held."""

from .entailment import EntailmentUpdater
from .model import ModelUpdater

__all__ = ["EntailmentUpdater", "ModelUpdater"]
