"""BESPOKE (arXiv 2509.21106): real users' chat and search histories, queries, rubrics and ratings."""
