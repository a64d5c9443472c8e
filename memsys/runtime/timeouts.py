"""Keeps a plug-in that hangs or exits from ending the run.

Most plug-ins run in the main thread, so that their model calls can be batched. A timer therefore looks in
on whichever job is running, and charges the time to the call that this job is in. A backend in a thread of
its own is timed by its bridge.
"""

import signal
import threading
import time
from asyncio import CancelledError
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from memsys.errors import Failure, SetupError

TIMEOUT = 120.0

Result = TypeVar("Result")
Guard = Callable[[], AbstractContextManager[None]]

_TICK_SECONDS = 0.1
_MOST_REPEATS = 200


class _Overdue(BaseException):
    """No `Exception`, so that a plug-in's own retry loop does not swallow it."""


@dataclass
class _Allowance:
    seconds: float
    requests: Counter[Hashable] = field(default_factory=Counter)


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
    except _Overdue as stop:
        raise (Failure("timeout", str(stop)) if str(stop) else overdue(seconds)) from None
    except CancelledError:
        raise Failure("exit", "The plug-in let a CancelledError through.") from None
    except SystemExit as stop:
        raise Failure("exit", f"The plug-in called sys.exit({stop.code!r}).") from None


def overdue(seconds: float) -> Failure:
    return Failure("timeout", f"A call took over {seconds:g} seconds. If it needs that, raise --timeout.")


def attempt(guard: Guard | None, call: Callable[[], Result]) -> Result | Exception:
    """A fault in a plug-in costs one sample. Our own code has no guard, so a fault in it stops the run."""
    if guard is None:
        return call()
    try:
        with guard():
            return call()
    except SetupError:
        raise
    except Exception as error:
        return error


def note_request(key: Hashable) -> None:
    """The model's time is not charged, so a plug-in that retries for ever is known by its repeats."""
    if allowance := _allowance.get():
        allowance.requests[key] += 1
        if allowance.requests[key] > _MOST_REPEATS:
            raise _Overdue(f"A call sent the model the same request over {_MOST_REPEATS} times.")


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
