"""Findings for people to read: in the terminal, as HTML, as Markdown and as CSV."""
