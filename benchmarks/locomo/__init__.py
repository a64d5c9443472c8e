"""LoCoMo (arXiv 2402.17753), categories 1 to 4."""
