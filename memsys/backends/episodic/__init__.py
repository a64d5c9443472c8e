"""The `episodic` backend."""
