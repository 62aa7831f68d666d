import asyncio
import time

import pytest

from onlevel.errors import ResourceExhausted
from onlevel_runtime.batching import MAX_QUEUED_JOBS, Batcher
from onlevel_runtime.lazy import Lazy


def recording(capacity, seconds=0.0):
    batches = []

    def run(jobs):
        time.sleep(seconds)
        batches.append(jobs)
        return [1 / job for job in jobs]

    return Batcher(run, capacity), batches


async def test_concurrent_jobs_share_batches_up_to_the_capacity():
    batcher, batches = recording(capacity=4)
    done = await asyncio.gather(*(batcher.submit(size, size) for size in [1, 2, 2, 8, 1]))
    assert [each.result for each in done] == [1, 0.5, 0.5, 0.125, 1]
    assert batches == [[1, 2], [2], [8], [1]]


async def test_streams_that_come_back_at_different_times_stay_in_one_batch():
    batcher, batches = recording(capacity=8, seconds=0.5)

    async def stream(number):
        for _ in range(2):
            await batcher.submit(number, 1, stream=number)
            await asyncio.sleep(number / 200)

    await asyncio.gather(*map(stream, [1, 2, 3]))
    assert batches == [[1, 2, 3]] * 2


async def test_a_regular_that_never_comes_back_stalls_nobody():
    batcher, _ = recording(capacity=8)
    await batcher.submit(1, 1, stream="gone")
    assert (await asyncio.wait_for(batcher.submit(2, 1), 30)).result == 0.5


async def test_a_cancelled_job_is_not_run_and_a_failed_batch_is_not_the_last():
    batcher, batches = recording(capacity=1)
    tasks = [asyncio.create_task(batcher.submit(job, 1)) for job in (0, 3, 4)]
    await asyncio.sleep(0)
    tasks[1].cancel()
    with pytest.raises(ZeroDivisionError):
        await tasks[0]
    assert (await tasks[2]).result == 0.25
    assert batches == [[0], [4]]


async def test_a_full_queue_refuses():
    batcher, _ = recording(capacity=512)
    jobs = (batcher.submit(1, 1) for _ in range(MAX_QUEUED_JOBS + 3))
    results = await asyncio.gather(*jobs, return_exceptions=True)
    assert sum(isinstance(result, ResourceExhausted) for result in results) == 3


async def test_a_lazy_value_is_built_once_but_tried_again_after_a_failure():
    divisors = [2, 0]
    lazy = Lazy(lambda: 1 / divisors.pop())
    with pytest.raises(ZeroDivisionError):
        await lazy.get()
    assert await asyncio.gather(lazy.get(), lazy.get()) == [0.5, 0.5]
