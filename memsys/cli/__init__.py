"""The command line."""

from memsys.cli.application import app, main

__all__ = ["app", "main"]
