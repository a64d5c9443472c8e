"""Memory that lasts, in one SQLite file."""
