"""The load generator: closed loop (fixed concurrency) or open loop (fixed arrival rate)."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from itertools import count, islice, takewhile
from time import perf_counter
from typing import TypeAlias

from onlevel.errors import DeadlineExceeded, OnlevelError

# Bounds the driver's own memory when a server stops answering.
MAX_IN_FLIGHT = 10_000
# A server's first call may have a model to download.
WARM_UP_TIMEOUT_S = 600
_ARRIVALS_PER_WINDOW = 16


@dataclass(slots=True)
class Sample:
    """The measurements of one call.

    Latency counts from `due`, the scheduled send time, and not from `sent`. This avoids coordinated
    omission: a stall also counts against the calls that it delays.
    """

    due: float = field(default_factory=perf_counter)
    sent: float = field(default_factory=perf_counter)
    ended: float = 0.0
    error: str = ""
    arrivals: list[tuple[float, int]] = field(default_factory=list)
    """The arrival time and token count of each streamed piece of a reply."""
    costs: dict[str, float] = field(default_factory=dict)
    """The call's timing breakdown and work counts, derived from the server's response."""

    @property
    def tokens(self) -> int:
        return sum(tokens for _, tokens in self.arrivals)

    @property
    def elapsed_ms(self) -> float:
        return (perf_counter() - self.sent) * 1000

    def arrive(self, tokens: int) -> None:
        self.arrivals.append((perf_counter(), tokens))


Send: TypeAlias = Callable[[Sample], Awaitable[None]]


@dataclass(frozen=True)
class Load:
    seconds: float
    timeout_s: float
    concurrency: int = 1
    rate: float | None = None
    """Open-loop arrival rate, in calls a second. If set, `concurrency` is ignored."""
    calls: int | None = None
    """If set, the run stops after this many calls, even if time remains."""

    def __str__(self) -> str:
        return f"{self.rate:.4g}/s" if self.rate else f"{self.concurrency} at once"


@dataclass(frozen=True)
class LoadRun:
    load: Load
    start: float
    samples: list[Sample]

    def per_second(self, events: list[tuple[float, int]]) -> float:
        """The steady-state rate of `events`, which are pairs of time and amount.

        It leaves out the first fifth of the run, while queues fill, and the drain after the run.
        """
        end = self.start + self.load.seconds
        window = self.load.seconds * 0.8
        return sum(amount for time, amount in events if end - window < time <= end) / window


async def warm_up(send: Send) -> None:
    """Makes one untimed call and lets its errors propagate.

    A wrong address, key or option then ends the test at once.
    """
    try:
        await asyncio.wait_for(send(Sample()), WARM_UP_TIMEOUT_S)
    except TimeoutError:
        raise DeadlineExceeded(f"the first call took over {WARM_UP_TIMEOUT_S} s") from None


async def drive(send: Send, load: Load) -> LoadRun:
    """Returns within `load.seconds` plus `load.timeout_s`."""
    run = LoadRun(load, perf_counter(), [])
    end = run.start + load.seconds

    def begin(due: float) -> Sample:
        run.samples.append(Sample(due))
        return run.samples[-1]

    async def attempt(sample: Sample) -> None:
        sample.sent = perf_counter()
        try:
            async with asyncio.timeout(load.timeout_s):
                await send(sample)
        except OnlevelError as error:
            sample.error = error.code.name
        except TimeoutError:
            sample.error = "TIMEOUT"
        sample.ended = perf_counter()

    async def closed_loop_worker() -> None:
        while perf_counter() < end and len(run.samples) != load.calls:
            await attempt(begin(perf_counter()))

    if not load.rate:
        await asyncio.gather(*(closed_loop_worker() for _ in range(load.concurrency)))
        return run

    in_flight = set[asyncio.Task[None]]()
    for due in islice(takewhile(end.__gt__, _schedule(run.start, load.rate)), load.calls):
        if (early := due - perf_counter()) > 0:
            await asyncio.sleep(early)
        sample = begin(due)
        if len(in_flight) < MAX_IN_FLIGHT:
            in_flight.add(task := asyncio.create_task(attempt(sample)))
            task.add_done_callback(in_flight.discard)
        else:
            sample.error, sample.ended = "NOT_SENT", perf_counter()
    await asyncio.gather(*in_flight)
    return run


def _schedule(start: float, rate: float) -> Iterator[float]:
    """Yields random send times, which are bursty like real traffic.

    Each window has a fixed number of arrivals at uniformly random times. Unlike with a Poisson
    process, even a short run then has the requested mean rate.
    """
    rng = random.Random(0)
    for first in count(0, _ARRIVALS_PER_WINDOW):
        for place in sorted(
            rng.uniform(first, first + _ARRIVALS_PER_WINDOW) for _ in range(_ARRIVALS_PER_WINDOW)
        ):
            yield start + place / rate
