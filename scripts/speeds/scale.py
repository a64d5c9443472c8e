"""Whole runs at ten times the users and ten times the history, with stand-ins for every model.

A real model's time is proportional to its tokens, and would hide whatever grows faster in memsys itself.
"""

import time
from pathlib import Path
from threading import Event, Thread
from typing import Any
from unittest.mock import patch

import psutil

from memsys.environment import Environment
from memsys.evaluation import runner
from memsys.evaluation.plan import BACKENDS, Plan
from memsys.logs.folder import RunLog
from memsys.models.encoders import Embedder

from . import histories
from .meter import in_own_process
from .standins import Echo, random_vectors

SIZES = ((1, 100_000), (10, 100_000), (1, 1_000_000))  # Users, and the tokens of each.


def run(backend: str, users: int, tokens: int, out: Path) -> RunLog:
    plan = Plan(f"{histories.__file__}:Histories:users={users},tokens={tokens}", [backend])
    with patch.object(Embedder, "_encode", random_vectors):
        return runner.run(plan, Environment(Echo(), device="cpu", cache=False), out)


def timed(backend: str, users: int, tokens: int, out: Path) -> dict[str, float]:
    """Less the time of imports, and the memory that is in use once they are done."""
    run(backend, 1, 1000, out / "warm")
    process, ended, start = psutil.Process(), Event(), time.perf_counter()
    held = [process.memory_info().rss]

    def sample() -> None:
        """The system's own peak would be that of the imports."""
        while not ended.wait(0.02):
            held.append(process.memory_info().rss)

    Thread(target=sample, daemon=True).start()
    run(backend, users, tokens, out / "timed")
    ended.set()
    return {"seconds": time.perf_counter() - start, "megabytes": (max(held) - held[0]) / 2**20}


def measure_all(scratch: Path) -> dict[str, Any]:
    return {
        backend: {
            f"{users} x {tokens:,} tokens": in_own_process(
                timed, backend, users, tokens, scratch / f"{backend}{number}"
            )
            for number, (users, tokens) in enumerate(SIZES)
        }
        for backend in BACKENDS
    }
