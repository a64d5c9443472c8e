"""The judges, their pass over a run, and how far they can be trusted."""
