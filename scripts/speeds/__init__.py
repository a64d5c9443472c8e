"""The parts of `scripts/speed`. docs/speed.md has the method."""

import memsys  # noqa: F401 (turns off the libraries' telemetry before any of them is imported)
