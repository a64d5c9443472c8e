"""Turns many sequential jobs into batched model calls.

Each job is a greenlet that runs until it needs a model. When all of them wait, one service gets all of
its requests at once, in job order. Only one job runs at a time, so backends need no locks and the same
run always forms the same batches. A job may also wait for another thread, while the others go on.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any, Generic, TypeVar

from greenlet import getcurrent, greenlet

from memsys.errors import Failure
from memsys.runtime.timeouts import untimed

Request = TypeVar("Request")
Result = TypeVar("Result")

Relay = Callable[[Callable[[], Any]], Any]
"""Has the scheduler's thread call a function, and gives its result."""

relay_here: ContextVar[Relay | None] = ContextVar("relay", default=None)
"""Set in the threads of a bridge, from which no model may be run."""

_LINGER_SECONDS = 0.02  # How long a batch waits for the requests of jobs that are still at work.
_woken = threading.Event()


@dataclass(frozen=True, eq=False)
class Service(Generic[Request, Result]):
    handle: Callable[[Sequence[Request]], Sequence[Result]]
    cost: int = 0
    """Cheaper services are served first, so that the costliest one collects the largest batch."""
    runs_a_model: bool = True

    def __call__(self, requests: Sequence[Request]) -> Sequence[Result]:
        """The results, in order. Inside `interleave` this waits for the other jobs' requests."""
        if not requests:
            return []
        job = getcurrent()
        if not isinstance(job, _Job):
            if self.runs_a_model and (relay := relay_here.get()):
                return list(relay(partial(self, requests)))
            with untimed():
                return self.handle(requests)
        if job.is_abandoned:  # Nothing would resume it.
            raise Failure("closed", "The run is stopping, so the model takes no more calls.")
        job.service, job.requests = self, requests
        results: Sequence[Result] = job.parent.switch()
        return results


class _Job(greenlet):  # type: ignore[misc]
    service: Service[Any, Any] | None
    """None while it waits until it `is_ready`."""
    requests: Sequence[Any]
    is_ready: Callable[[], bool]
    is_at_work: bool
    is_abandoned = False
    result: Any
    seconds = 0.0
    resumed = 0.0

    def advance(self, *results: Sequence[Any]) -> None:
        self.resumed = perf_counter()
        self.result = self.switch(*results)
        self.seconds += perf_counter() - self.resumed


def clock() -> float:
    """Seconds that the current job has cost: its own running time and its share of each batch."""
    job = getcurrent()
    if isinstance(job, _Job):
        return job.seconds + perf_counter() - job.resumed
    return perf_counter()


def charge(seconds: float) -> None:
    """Correct the current job's clock, for work that another thread has done for it."""
    if isinstance(job := getcurrent(), _Job):
        job.seconds += seconds


def wait_until(is_ready: Callable[[], bool], is_at_work: bool = False) -> None:
    """Other jobs run meanwhile. `is_at_work` says that this one may soon need a model."""
    job = getcurrent()
    while not is_ready():
        if isinstance(job, _Job) and not job.is_abandoned:
            job.service, job.is_ready, job.is_at_work = None, is_ready, is_at_work
            job.parent.switch()
        else:
            with untimed():
                _woken.wait(_LINGER_SECONDS)
            _woken.clear()


def wake() -> None:
    """From any thread: what a job waits for may have come about."""
    _woken.set()


def interleave(work: Iterable[Callable[[], Result]], width: int) -> Iterator[Result]:
    """Run up to `width` jobs at once, and yield each result as soon as it is ready."""
    unstarted = iter(work)
    waiting: list[_Job] = []
    try:
        while True:
            while len(waiting) < width and (function := next(unstarted, None)):
                job = _Job(function)
                job.gr_context = copy_context()  # A job inside a job books its tokens to the same sample.
                job.advance()
                if job.dead:
                    yield job.result
                else:
                    waiting.append(job)
            if not waiting:
                return
            if ready := _ready(waiting):
                for job in ready:
                    job.advance()
                    if job.dead:
                        yield job.result
            else:
                yield from _serve_cheapest(waiting)
            waiting = [job for job in waiting if not job.dead]
    finally:
        for job in waiting:
            job.is_abandoned = True
            job.throw()  # Unwinds it, so that its backend is closed.


def _ready(waiting: list[_Job]) -> list[_Job]:
    """The jobs that can go on without a model. If there are none, it is time for a batch."""
    if not (paused := [job for job in waiting if job.service is None]):
        return []
    patience = _LINGER_SECONDS * any(job.is_at_work for job in paused)
    deadline = perf_counter() + (math.inf if len(paused) == len(waiting) else patience)
    wait_until(lambda: any(job.is_ready() for job in paused) or perf_counter() >= deadline)
    return [job for job in paused if job.is_ready()]


def _serve_cheapest(waiting: list[_Job]) -> Iterator[Any]:
    if not (services := [job.service for job in waiting if job.service]):
        return
    service = min(services, key=lambda service: service.cost)
    served = [job for job in waiting if job.service is service]
    requests = [request for job in served for request in job.requests]
    start = clock()
    results = iter(service(requests))
    share = (clock() - start) / len(requests)
    for job in served:
        job.seconds += share * len(job.requests)
        job.advance([next(results) for _ in job.requests])
        if job.dead:
            yield job.result


def gather(work: Sequence[Callable[[], Result]]) -> list[Result]:
    """Run independent functions concurrently, so that their model calls share a batch.

    It returns their results in order. A function may itself call `gather`.
    """

    def numbered(position: int) -> tuple[int, Result]:
        return position, work[position]()

    results = dict(interleave((partial(numbered, i) for i in range(len(work))), width=max(1, len(work))))
    return [results[position] for position in range(len(work))]
