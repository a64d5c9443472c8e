import time
from functools import partial

import pytest

from memsys.runtime import usage
from memsys.runtime.scheduler import Service, gather, interleave


def recording(batches, cost=0):
    def handle(requests):
        batches.append(list(requests))
        return [request * 10 for request in requests]

    return Service(handle, cost)


def test_sequential_jobs_are_batched_in_job_order():
    batches = []
    service = recording(batches)

    def job(number):
        return service(service([number]))[0]

    assert list(interleave([partial(job, n) for n in (1, 2, 3)], width=2)) == [100, 200, 300]
    assert batches == [[1, 2], [10, 20], [3], [30]]


def test_the_costly_service_waits_for_jobs_that_need_a_cheap_one_first():
    batches = []
    cheap, costly = recording([]), recording(batches, cost=1)
    gather([lambda: costly([1]), lambda: costly(cheap([2]))])
    assert batches == [[1, 20]]


def test_jobs_inside_jobs_share_a_batch_and_book_to_their_own_sample():
    batches = []
    service = recording(batches)

    def inner(number):
        usage.spend(service([number])[0], 0)

    def outer(numbers):
        with usage.metering(usage.Usage()) as spent:
            gather([partial(inner, number) for number in numbers])
        return spent.prompt_tokens

    assert gather([partial(outer, [1, 2]), partial(outer, [4])]) == [30, 40]
    assert batches == [[1, 2, 4]]


def test_a_batchs_time_is_shared_out_and_not_counted_twice():
    service = Service(lambda requests: time.sleep(0.05) or requests)

    def job(size):
        with usage.metering(usage.Usage()) as spent:
            service([0] * size)
        return spent.seconds

    start = time.perf_counter()
    seconds = gather([partial(job, 1), partial(job, 9)])
    assert 0.05 <= sum(seconds) <= time.perf_counter() - start
    assert seconds[1] >= 0.045


def test_waiting_jobs_are_unwound_when_a_service_breaks():
    closed = []

    def job():
        try:
            service([1])
        finally:
            closed.append(True)

    service = Service(lambda requests: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        gather([job, job])
    assert closed == [True, True]
