"""From dialogue to memories, and from memories to changes."""
