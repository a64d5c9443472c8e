"""Turns many sequential jobs into batched model calls.

Each job is a greenlet that runs until it needs a model. When all of them wait, one service gets all of
its requests at once, in job order. Only one job runs at a time, so backends need no locks and the same
run always forms the same batches.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any, Generic, TypeVar

from greenlet import getcurrent, greenlet

from memsys.runtime.timeouts import untimed

Request = TypeVar("Request")
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Service(Generic[Request, Result]):
    handle: Callable[[Sequence[Request]], Sequence[Result]]
    cost: int = 0
    """Cheaper services are served first, so that the costliest one collects the largest batch."""

    def __call__(self, requests: Sequence[Request]) -> Sequence[Result]:
        """The results, in order. Inside `interleave` this waits for the other jobs' requests."""
        if not requests:
            return []
        job = getcurrent()
        if not isinstance(job, _Job):
            with untimed():
                return self.handle(requests)
        job.service, job.requests = self, requests
        results: Sequence[Result] = job.parent.switch()
        return results


class _Job(greenlet):  # type: ignore[misc]
    service: Service[Any, Any]
    requests: Sequence[Any]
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
            yield from _serve_cheapest(waiting)
            waiting = [job for job in waiting if not job.dead]
    finally:
        for job in waiting:
            job.throw()  # Unwinds an abandoned job, so that its backend is closed.


def _serve_cheapest(waiting: list[_Job]) -> Iterator[Any]:
    service = min((job.service for job in waiting), key=lambda service: service.cost)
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
    """Run independent jobs at once, also from inside a job, and return their results in order."""

    def numbered(position: int) -> tuple[int, Result]:
        return position, work[position]()

    results = dict(interleave((partial(numbered, i) for i in range(len(work))), width=max(1, len(work))))
    return [results[position] for position in range(len(work))]
