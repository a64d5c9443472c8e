"""What is taken out of a run: LaTeX tables, figures, and a flat table of samples."""
