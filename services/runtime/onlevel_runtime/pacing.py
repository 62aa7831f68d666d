"""Keeps long Python work from starving replies.

Moving work to a thread is not enough, because threads share the interpreter lock: a decode step
gives the lock up hundreds of times, and would wait 5 ms to get it back each time. So long work
runs in short slices, and rests between them while replies are being written.
"""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from onlevel_meter.pauses import this_thread
from onlevel_runtime.progress import progress

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# A job never rests before it has run this long, and most jobs of a reply are shorter.
FIRST_SLICE_S = 0.02
SLICE_S = 0.005
# A process that has worked on a token this recently has replies to protect.
BUSY_S = 0.25


class Pacer:
    """Holds some jobs, all together, to `share` of the time while the process is busy."""

    def __init__(self, share: float) -> None:
        self._share = share
        self._free_at = 0.0
        self._lock = threading.Lock()

    def rest_after(self, worked_s: float) -> float:
        """The seconds that a job must now rest."""
        now, share = time.monotonic(), self._share if progress.idle_s < BUSY_S else 1
        with self._lock:
            self._free_at = max(self._free_at, now - worked_s) + worked_s / share
            return max(self._free_at - now, 0)


class PacedExecutor(ThreadPoolExecutor):
    """Its jobs rest in the loops that use `with_pauses`."""

    def __init__(self, threads: int, pacer: Pacer) -> None:
        super().__init__(threads)
        self._pacer = pacer

    def submit(
        self,
        job: Callable[Parameters, Result],
        /,
        *args: Parameters.args,
        **kwargs: Parameters.kwargs,
    ) -> Future[Result]:
        def paced() -> Result:
            this_thread.pause = self._pause_of_new_job()
            return job(*args, **kwargs)

        return super().submit(paced)

    def _pause_of_new_job(self) -> Callable[[], None]:
        due_at, charged_s = time.monotonic() + FIRST_SLICE_S, time.thread_time()

        def pause() -> None:
            nonlocal due_at, charged_s
            if time.monotonic() < due_at:
                return
            # The thread's CPU time leaves out its waits for the lock.
            if (worked_s := time.thread_time() - charged_s) >= SLICE_S:
                charged_s += worked_s
                time.sleep(self._pacer.rest_after(worked_s))
            due_at = time.monotonic() + SLICE_S

        return pause


BULK = Pacer(1 / 5)
"""For large calls that no reply waits on."""
_BULK_THREAD = PacedExecutor(1, BULK)


def pace_threads() -> None:
    """Paces `asyncio.to_thread`. A resting job keeps its thread, so there are plenty of them."""
    asyncio.get_running_loop().set_default_executor(PacedExecutor(256, Pacer(1 / 3)))


async def in_bulk(job: Callable[[], Result]) -> Result:
    """Runs large jobs one at a time. A job that is cancelled while it waits is never run."""
    return await asyncio.wrap_future(_BULK_THREAD.submit(job))
