"""A language model on an inference server."""
