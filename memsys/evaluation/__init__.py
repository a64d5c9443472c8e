"""Benchmarks and systems, how one is played and judged on the other, and the folder that keeps the samples."""
