"""A built-in suite of the faults that memory systems make. Its cases are synthetic and model-written."""
