"""Playing benchmarks against systems, and turning the samples into tables."""
