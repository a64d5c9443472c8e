"""Lets a backend be async, use threads or block, while the models stay in the scheduler's thread.

Each user's backend has a thread and an event loop of its own. The job that has called it waits, and
meanwhile makes the model calls that the backend asks for. So they are batched and booked like any others.
"""

import asyncio
import ctypes
import inspect
import queue
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from memsys.errors import Failure, SetupError
from memsys.runtime.scheduler import Service, charge, gather, relay_here, wait_until, wake
from memsys.runtime.timeouts import overdue, untimed

_GLANCE_SECONDS = 0.01
_BUSY = 0.1  # The share of a processor below which the process is waiting, and not computing.
_LONGEST_GAP = 1.0  # Seconds. A longer one means that the process was stopped, or that a model was running.


@dataclass
class _Call:
    function: Callable[[], Any]
    context: Context | None = None
    future: Future[Any] = field(default_factory=Future)
    made: float = field(default_factory=time.perf_counter)
    ended: float = 0.0
    thread: threading.Thread = field(default_factory=threading.current_thread)

    def run(self) -> None:
        try:
            result = self.function()
        except Exception as error:
            self.fail(error)
        else:
            self.ended = time.perf_counter()
            self.future.set_result(result)

    def fail(self, error: BaseException) -> None:
        if not self.future.done():
            self.ended = time.perf_counter()
            self.future.set_exception(error)


class Mailbox:
    """Model calls that wait for a job to make them."""

    def __init__(self) -> None:
        self._calls: list[_Call] = []
        self._lock = threading.Lock()
        self.readers = 0

    def __bool__(self) -> bool:
        return bool(self._calls)

    def post(self, calls: Sequence[_Call]) -> bool:
        """False if nobody would ever make them."""
        with self._lock:
            if self.readers:
                self._calls += calls
            wake()
            return bool(self.readers)

    def take(self) -> list[_Call]:
        with self._lock:
            calls, self._calls = self._calls, []
        return calls

    def leave(self) -> list[_Call]:
        """The calls that are left without a reader."""
        with self._lock:
            self.readers -= 1
        return [] if self.readers else self.take()

    def relay(self, function: Callable[[], Any]) -> Any:
        _deliver(calls := [_Call(function)], self)
        return calls[0].future.result()


_anyone = Mailbox()  # The last resort, for a model that was handed to one system and is used by another.


def _deliver(calls: Sequence[_Call], *mailboxes: Mailbox) -> None:
    if not any(mailbox.post(calls) for mailbox in (*mailboxes, _anyone)):
        for call in calls:
            call.fail(Failure("closed", "The model was called after the backend had been closed."))


class Bridge:
    def __init__(self, timeout: float, common: Mailbox, is_declared: bool) -> None:
        """`common` is read by all bridges of a system: its users may share an object that outlives its maker.

        Unless it `is_declared` that users can run side by side, another starts only when this one blocks.
        """
        self._timeout, self.common, self._is_declared = timeout, common, is_declared
        self._own = Mailbox()
        self._mailboxes = (self._own, common, _anyone)
        for mailbox in self._mailboxes:
            mailbox.readers += 1
        self._caller = threading.get_ident()
        self._stirred = threading.Event()
        self._worker: _Worker | None = None
        # As a service, so that the requests of a `gather` in the backend's thread arrive together.
        self._ask = Service(self._asked, runs_a_model=False)

    @property
    def is_open(self) -> bool:
        return bool(self._own.readers)

    def call(self, function: Callable[[], Any]) -> Any:
        """Its result, awaited if need be."""
        self._caller, context = threading.get_ident(), copy_context()
        context.run(relay_here.set, self.relay)
        call = _Call(function, context)
        call.future.add_done_callback(lambda _: self._stir())
        self._worker = self._worker or _Worker()
        self._worker.calls.put(call)
        try:
            self._attend(call)
        finally:
            if not call.future.done():
                self._worker.interrupt()
                self._worker = None
        return call.future.result()

    def relay(self, function: Callable[[], Any]) -> Any:
        """From any thread."""
        if (here := relay_here.get()) and here != self.relay:  # The thread is another user's.
            return here(function)
        if not here and threading.get_ident() == self._caller:
            return function()
        [future] = self._ask([function])
        return future.result()

    def close(self) -> None:
        if self._worker:
            self._worker.calls.put(None)
        _deliver([call for mailbox in self._mailboxes for call in mailbox.leave()], self.common)

    def _asked(self, functions: Sequence[Callable[[], Any]]) -> list[Future[Any]]:
        _deliver(calls := [_Call(function) for function in functions], self._own, self.common)
        self._stir()
        return [call.future for call in calls]

    def _stir(self) -> None:
        self._stirred.set()
        wake()

    def _attend(self, call: _Call) -> None:
        """Time in which the backend waits for a model counts neither for the timeout nor as its own."""
        watch = _Watch(self._timeout)
        own, since = 0.0, call.made

        def has_news() -> bool:
            return call.future.done() or any(self._read_for(call)) or watch.is_over()

        while True:
            with untimed():
                charge(-self._stay_while_busy(has_news))
            wait_until(has_news, is_at_work=True)
            if not (requests := self._requests(call)):
                if call.future.done():
                    charge(own + max(0.0, call.ended - since))
                    return
                if watch.is_over():
                    raise overdue(self._timeout)
                continue
            own += max(0.0, min(request.made for request in requests) - since)
            try:
                gather([request.run for request in requests])
            finally:
                for request in requests:
                    request.fail(Failure("closed", "The call that needed the model was stopped."))
            for request in requests:  # Such as a model that cannot be loaded, which no backend may swallow.
                if isinstance(error := request.future.exception(), SetupError):
                    raise error
            since = time.perf_counter()
            watch.resume()

    def _stay_while_busy(self, has_news: Callable[[], bool]) -> float:
        """Code that only computes runs for one user at a time: it needs no locks, and batches repeat."""
        start = time.perf_counter()
        while not self._is_declared and not has_news():
            spent = time.process_time()
            is_stirred = self._stirred.wait(_GLANCE_SECONDS)
            self._stirred.clear()
            if not is_stirred and time.process_time() - spent < _BUSY * _GLANCE_SECONDS:
                break
        return time.perf_counter() - start

    def _read_for(self, call: _Call) -> Sequence[Mailbox]:
        """A request of unknown origin comes from a call that is blocked, so no quick one pays for it."""
        is_blocked = not call.future.done() and time.perf_counter() - call.made > _GLANCE_SECONDS
        return self._mailboxes if is_blocked else [self._own]

    def _requests(self, call: _Call) -> list[_Call]:
        requests = [request for mailbox in self._read_for(call) for request in mailbox.take()]
        # The threads of a pool ask at nearly the same time.
        while requests and self._worker and not self._worker.is_asking(requests):
            time.sleep(_GLANCE_SECONDS / 5)
            if not (more := self._own.take()):
                break
            requests += more
        return requests


class _Watch:
    def __init__(self, seconds: float) -> None:
        self._left = seconds or float("inf")
        self.resume()

    def resume(self) -> None:
        self._last = time.monotonic()

    def is_over(self) -> bool:
        earlier, self._last = self._last, time.monotonic()
        self._left -= min(self._last - earlier, _LONGEST_GAP)
        return self._left < 0


class Interrupted(BaseException):
    """No `Exception`, so that a backend's own retry loop does not swallow it."""


class _Worker(threading.Thread):
    """A daemon, since a call that blocks for ever cannot be ended."""

    def __init__(self) -> None:
        super().__init__(name="memsys-backend", daemon=True)
        self.calls: queue.SimpleQueue[_Call | None] = queue.SimpleQueue()
        self.start()

    def is_asking(self, requests: Sequence[_Call]) -> bool:
        return any(request.thread is self for request in requests)

    def run(self) -> None:
        # The loop runs only for what is awaitable, so a plain method is free to call `asyncio.run`.
        with suppress(Interrupted), asyncio.Runner() as runner:
            while call := self.calls.get():
                assert call.context
                call.function = partial(_result, call.function, call.context, runner)
                try:
                    call.run()
                except BaseException as stop:  # Such as `sys.exit`, which the caller's guard reports.
                    call.fail(stop)

    def interrupt(self) -> None:
        """It stops when it next runs Python."""
        self.calls.put(None)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(self.ident or 0), ctypes.py_object(Interrupted)
        )


def _result(function: Callable[[], Any], context: Context, runner: asyncio.Runner) -> Any:
    result = context.run(function)
    return runner.run(_awaited(result), context=context) if inspect.isawaitable(result) else result


async def _awaited(awaitable: Awaitable[Any]) -> Any:
    return await awaitable
