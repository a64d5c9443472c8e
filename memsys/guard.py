"""Keeps a plug-in that hangs or exits from ending the run.

Plug-ins run in the main thread, so that their model calls can be batched. A timer therefore looks in on
whichever job is running, and charges the time to the call that this job is in.
"""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from memsys.errors import Failure

TIMEOUT = 120.0

Guard = Callable[[], AbstractContextManager[None]]

_TICK_SECONDS = 0.1


class _Overdue(BaseException):
    """No `Exception`, so that a plug-in's own retry loop does not swallow it."""


@dataclass
class _Allowance:
    seconds: float


_allowance: ContextVar[_Allowance | None] = ContextVar("allowance", default=None)


class _Timer:
    """Ticks for as long as any call is guarded."""

    def __init__(self) -> None:
        self._calls = 0
        self._last = 0.0
        self._earlier: Any = None

    def __enter__(self) -> None:
        self._calls += 1
        if self._calls == 1:
            self._last = time.monotonic()
            handler = signal.signal(signal.SIGALRM, self._tick)
            self._earlier = handler, signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS, _TICK_SECONDS)

    def __exit__(self, *error: object) -> None:
        self._calls -= 1
        if not self._calls:
            handler, timer = self._earlier
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, handler)
            signal.setitimer(signal.ITIMER_REAL, *timer)

    def _tick(self, *_: object) -> None:
        earlier, self._last = self._last, time.monotonic()
        if allowance := _allowance.get():
            # A longer gap means that the process was stopped, or that Python was kept from running.
            allowance.seconds -= min(self._last - earlier, 10 * _TICK_SECONDS)
            if allowance.seconds < 0:
                allowance.seconds = 10 * _TICK_SECONDS  # To clean up in.
                raise _Overdue


_timer = _Timer()


@contextmanager
def guarded(seconds: float) -> Iterator[None]:
    """There is no time limit with 0 seconds, on Windows, or outside the main thread."""
    can_time = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    try:
        if seconds and can_time:
            with _timer, _allowed(_Allowance(seconds)):
                yield
        else:
            yield
    except _Overdue:
        raise Failure(
            "timeout", f"A call took over {seconds:g} seconds. If it needs that, raise --timeout."
        ) from None
    except SystemExit as stop:
        raise Failure("exit", f"The plug-in called sys.exit({stop.code!r}).") from None


@contextmanager
def untimed() -> Iterator[None]:
    """For what memsys does on a plug-in's behalf, such as fetching or running a model."""
    with _allowed(None):
        yield


@contextmanager
def _allowed(allowance: _Allowance | None) -> Iterator[None]:
    token = _allowance.set(allowance)
    try:
        yield
    finally:
        _allowance.reset(token)
