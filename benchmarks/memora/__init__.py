"""Memora: one operation on a persona's memory in each session, or none."""
