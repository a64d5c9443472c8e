"""A service that is down says nothing about the memory behind it. So the call is repeated, and not scored."""

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from memsys.errors import Outage
from memsys.runtime import usage
from memsys.runtime.scheduler import wait_until

PAUSES = (0.5, 2.0, 6.0)
"""Seconds before each new try."""

Result = TypeVar("Result")


class _Lasting(Outage):
    """It has had its tries."""


def outlasting(name: str, call: Callable[[], Result]) -> Result:
    pauses = iter(PAUSES)
    while True:
        try:
            return call()
        except _Lasting:
            raise
        except Exception as error:
            if not (outage := next(filter(_is_outage, _causes(error)), None)):
                raise
            if (pause := next(pauses, None)) is None:
                cause = str(outage).rstrip(".") or type(outage).__name__
                raise _Lasting(f"{name} is down after {len(PAUSES) + 1} tries: {cause}.") from error
        usage.count("retried_after_outage")
        _pause(pause)


def _pause(seconds: float) -> None:
    end = time.monotonic() + seconds
    wait_until(lambda: time.monotonic() >= end)


def _is_outage(error: BaseException) -> bool:
    return isinstance(error, Outage | ConnectionRefusedError | ConnectionResetError)


def _causes(error: BaseException) -> Iterator[BaseException]:
    """HTTP clients and task groups wrap a refused connection in errors of their own."""
    found = [error]
    for one in found:
        yield one
        inner = [one.__cause__, one.__context__, *(one.exceptions if isinstance(one, ExceptionGroup) else ())]
        found += [cause for cause in inner if cause and cause not in found]
