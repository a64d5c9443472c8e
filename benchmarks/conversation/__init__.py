"""Whole conversations on fixed user turns, judged against a reference system's."""
