import asyncio
import time

from onlevel_meter.pauses import with_pauses
from onlevel_runtime.pacing import PacedExecutor, Pacer, in_bulk
from onlevel_runtime.progress import progress


def work(cpu_s):
    end = time.thread_time() + cpu_s
    for _ in with_pauses(iter(int, 1)):
        if time.thread_time() > end:
            return


def test_long_jobs_together_keep_to_their_share_while_a_model_steps():
    with progress.step(), PacedExecutor(4, Pacer(1 / 4)) as executor:
        start = time.monotonic()
        list(executor.map(work, [0.06] * 4))
    assert time.monotonic() - start > 3 * 4 * 0.05


def test_nothing_rests_on_an_idle_process_and_a_short_job_never_does(monkeypatch):
    monkeypatch.setattr(progress, "_advanced_at", 0)
    assert Pacer(1 / 4).rest_after(1) < 0.001
    monkeypatch.setattr(time, "sleep", (rests := []).append)
    with progress.step(), PacedExecutor(1, Pacer(1 / 4)) as executor:
        executor.submit(work, 0.002).result()
    assert not rests


async def test_a_large_job_that_is_cancelled_while_it_waits_never_runs():
    ran = []
    first = asyncio.create_task(in_bulk(lambda: work(0.05)))
    second = asyncio.create_task(in_bulk(lambda: ran.append("second")))
    await asyncio.sleep(0)
    second.cancel()
    await asyncio.gather(first, in_bulk(lambda: ran.append("third")))
    assert ran == ["third"]
