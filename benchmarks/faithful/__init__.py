"""The match of `faithful_f1`, which notices another number, name, subject or negation."""

from .match import FAITHFUL_F1, FaithfulMatcher, faithful_f1

__all__ = ["FAITHFUL_F1", "FaithfulMatcher", "faithful_f1"]
