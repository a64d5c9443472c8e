"""The memory systems: the built-in ones, and adapters for those of other projects."""
