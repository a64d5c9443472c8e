"""The judge `answers`: is a reply right, given the gold? It needs no language model."""
