"""The judge, its pass over a run, and the checks of how far it can be trusted."""
