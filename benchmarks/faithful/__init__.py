"""The match of `faithful_f1`, which notices another number, name, subject or negation."""

from .match import FaithfulMatcher, faithful_f1

__all__ = ["FaithfulMatcher", "faithful_f1"]
