"""A whole command, from the start of Python to its report: with an empty cache, and then again."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from memsys.models import defaults
from memsys.models.hub import locate

EXPERIMENT = Path(__file__).with_name("experiment.toml")


def compare(name: str, data: Path | None, scratch: Path) -> dict[str, Any]:
    for encoder in defaults.ENCODERS:  # A download is no part of the first run's time.
        locate(encoder)
    command = [sys.executable, "-m", "memsys", "run", EXPERIMENT, "--model", name, "--device", "cpu"]
    command += ["--data", data] if data else []
    seconds = {}
    for run in ("first", "again"):
        print(f"Measuring the experiment: {run}", file=sys.stderr)
        start = time.perf_counter()
        subprocess.run(
            [*command, "--out", scratch / run],
            env=os.environ | {"MEMSYS_CACHE": str(scratch / "cache")},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        seconds[run] = time.perf_counter() - start
    return {
        "ratio": seconds["first"] / seconds["again"],
        "agree": len({(scratch / run / "summary.json").read_text() for run in seconds}) == 1,
        "seconds": seconds,
    }
