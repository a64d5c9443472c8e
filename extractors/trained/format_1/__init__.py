"""Runs the extractors of format 1, which word one passage at a time and do their own updating."""
