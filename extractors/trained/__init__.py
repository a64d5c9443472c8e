"""The trained extractor, and how it is trained."""
