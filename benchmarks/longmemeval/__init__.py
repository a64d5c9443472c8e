"""LongMemEval (arXiv 2410.10813), in its cleaned release."""
