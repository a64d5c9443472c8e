"""The three memory architectures."""
