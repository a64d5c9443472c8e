"""The judge, and the record of how far it can be trusted."""
