"""Benchmarks and systems, playing and judging them, and the folder that keeps the samples."""
