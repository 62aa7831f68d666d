"""Dynamic batching of concurrent calls, for a model that runs outside the event loop."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from onlevel.errors import ResourceExhausted
from onlevel_runtime.progress import progress

MAX_QUEUED_JOBS = 1024

Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Done(Generic[Result]):
    result: Result
    queue_ms: float
    batch_size: int


@dataclass(frozen=True, slots=True)
class _QueuedJob(Generic[Job, Result]):
    job: Job
    size: int
    stream: Hashable | None
    arrival: float
    done: asyncio.Future[Done[Result]]


class Batcher(Generic[Job, Result]):
    """Batches jobs in arrival order, up to a total size of `capacity`.

    A batch starts without waiting to fill up. A job larger than `capacity` runs by itself.
    """

    def __init__(
        self,
        run: Callable[[list[Job]], Sequence[Result]],
        capacity: int,
        thread: Executor | None = None,
    ) -> None:
        self._run = run
        self._capacity = capacity
        self.thread = thread or ThreadPoolExecutor(max_workers=1)
        self._queue: deque[_QueuedJob[Job, Result]] = deque()
        self._worker: asyncio.Task[None] | None = None
        self._expected: set[Hashable] = set()
        self._all_streams_queued = asyncio.Event()
        self._wait_deadline = 0.0

    async def submit(self, job: Job, size: int, stream: Hashable | None = None) -> Done[Result]:
        """Run `job` in a batch.

        `stream` identifies a caller that submits its next job soon after each result, as a decode
        loop does. The next batch waits for the previous batch's streams, for up to half of that
        batch's run time. Without the wait, the streams would split into two groups that run in
        alternate batches, each at half the speed.
        """
        if len(self._queue) >= MAX_QUEUED_JOBS:
            raise ResourceExhausted(f"{MAX_QUEUED_JOBS:,} calls are waiting for the model")
        done: asyncio.Future[Done[Result]] = asyncio.get_running_loop().create_future()
        self._queue.append(_QueuedJob(job, size, stream, time.perf_counter(), done))
        self.stop_expecting(stream)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await done

    def stop_expecting(self, stream: Hashable) -> None:
        """Stops the next batch from waiting for `stream`, which has queued a job or has ended."""
        self._expected.discard(stream)
        if not self._expected:
            self._all_streams_queued.set()

    async def _work(self) -> None:
        while self._queue:
            await self._wait_for_streams()
            if batch := self._take_batch():
                await self._serve(batch)

    async def _wait_for_streams(self) -> None:
        if self._expected:
            self._all_streams_queued.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(self._wait_deadline - time.perf_counter()):
                    await self._all_streams_queued.wait()

    def _take_batch(self) -> list[_QueuedJob[Job, Result]]:
        batch: list[_QueuedJob[Job, Result]] = []
        room = self._capacity
        while self._queue and (self._queue[0].size <= room or not batch):
            queued = self._queue.popleft()
            if not queued.done.cancelled():
                batch.append(queued)
                room -= queued.size
        return batch

    async def _serve(self, batch: list[_QueuedJob[Job, Result]]) -> None:
        start = time.perf_counter()
        running = asyncio.wrap_future(self.thread.submit(self._run, [t.job for t in batch]))
        with progress.step():
            await asyncio.wait([running])
        end = time.perf_counter()
        self._wait_deadline = end + (end - start) / 2
        self._expected = {t.stream for t in batch if t.stream and not t.done.cancelled()}
        size = sum(queued.size for queued in batch)
        for index, queued in enumerate(batch):
            if queued.done.cancelled():
                continue
            if error := running.exception():
                queued.done.set_exception(error)
            else:
                queue_ms = (start - queued.arrival) * 1000
                queued.done.set_result(Done(running.result()[index], queue_ms, size))
