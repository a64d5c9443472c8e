"""Tests of a judge on items whose right verdict is known."""
