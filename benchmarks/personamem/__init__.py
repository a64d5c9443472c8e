"""PersonaMem v1 (arXiv 2504.14225)."""
