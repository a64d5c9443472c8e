"""Other projects' memory systems as backends."""
