"""Benchmarks and systems, and playing them: in one run, on workers, or as an experiment."""
