"""Whole commands: they play, judge and report."""
