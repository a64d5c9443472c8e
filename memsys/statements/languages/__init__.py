"""The phrases of each language that is understood. A new one is a file, and an entry in `detection`."""
