import asyncio
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onlevel.errors import FailedPrecondition, ResourceExhausted
from onlevel_bench.rig import decode_rate
from onlevel_load import figures
from onlevel_load.driver import Load, LoadRun, Sample, drive
from onlevel_load.load import LoadTest, Objective
from onlevel_load.traffic import predictor_calls


def service_with_capacity(capacity):
    """A fake service that takes 20 ms a call, and refuses calls beyond `capacity` at once."""
    busy = asyncio.Semaphore(capacity)

    async def send(sample):
        if busy.locked():
            raise ResourceExhausted("full")
        async with busy:
            await asyncio.sleep(0.02)
            sample.arrive(1)

    return send


async def test_a_stall_counts_against_every_call_that_was_due_during_it():
    stalls = [0.4]

    async def send(_):
        if stalls:
            time.sleep(stalls.pop())  # noqa: ASYNC251

    run = await drive(send, Load(seconds=0.4, timeout_s=30, rate=400))
    assert len(run.samples) == 160
    assert figures.latencies(run.samples)["call"]["p50"] > 150


async def test_a_silent_server_ends_the_run_with_timeouts():
    run = await drive(lambda _: asyncio.Event().wait(), Load(0.1, timeout_s=0.2, concurrency=3))
    assert figures.throughput(run)["errors"] == {"TIMEOUT": 3}
    assert "TIMEOUT" in Objective("call", None).miss(run)


async def test_a_sweep_finds_the_highest_load_without_errors():
    report = await LoadTest(service_with_capacity(11)).sweep(Load(0.1, 30), Objective("call", None))
    assert report.tables["sweep"] == [{"highest_load": "11 at once", "limit_found": True}]
    assert not report.failures


async def test_overload_fails_a_server_that_queues_without_limit():
    turn = asyncio.Lock()

    async def send(sample):
        async with turn:
            await asyncio.sleep(0.01)
            sample.arrive(1)

    report = await LoadTest(send).overload(Load(0.5, timeout_s=0.5, concurrency=2), times=5)
    assert {"calls ended in TIMEOUT", "no call was refused, so the server was never full"} <= set(
        report.failures
    )


def test_throughput_leaves_out_the_ramp_and_the_drain():
    events = [(0.5, 100), *((second + 0.5, 3) for second in range(2, 10)), (11, 100)]
    assert LoadRun(Load(10, 1), 0, []).per_second(events) == 3


@given(st.lists(st.floats(0, 5), min_size=1, max_size=8), st.integers(1, 9))
def test_the_decode_rate_ignores_prompts_and_held_back_tokens(starts, held_back):
    samples = [
        Sample(arrivals=[*((start + n / 4, 1) for n in range(40)), (start + 10, held_back)])
        for start in starts
    ]
    assert decode_rate(samples) == pytest.approx(4 * len(starts))


def test_streams_that_never_overlap_have_no_joint_rate():
    samples = [Sample(arrivals=[(start + n, 1) for n in range(4)]) for start in (0, 10)]
    with pytest.raises(FailedPrecondition, match="too short"):
        decode_rate(samples)


@given(st.sampled_from([1, 4, 50]), st.integers(1, 600))
def test_predictor_traffic_has_the_size_asked_for_and_does_not_repeat(candidates, characters):
    recording = [{f" {step}w{n}": 1.0 for n in range(50)} for step in range(20)]
    traffic = predictor_calls([recording], candidates, characters)
    calls = [next(traffic) for _ in range(200)]
    assert all(len(set(texts)) == candidates for _, texts in calls)
    assert max(len(prefix) for prefix, _ in calls) <= characters
    if characters > 100:
        assert len({prefix for prefix, _ in calls}) > 150
        assert max(len(prefix) for prefix, _ in calls) > characters / 2
