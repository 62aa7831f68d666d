"""What the benchmarks share: services to time, interleaved rounds, and the rows they fill."""

import asyncio
from bisect import bisect_left, bisect_right
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any, TypeAlias, TypeVar, Unpack

from onlevel.async_client import AsyncClient
from onlevel.calls import GenerateOptions
from onlevel.errors import FailedPrecondition
from onlevel.v1.orchestrator_pb2 import GenerateRequest
from onlevel_bench.stand_ins import Endless
from onlevel_host.assembly import Services
from onlevel_host.grpc_server import GrpcServer, Role
from onlevel_llm.service import LlmService
from onlevel_load.driver import Sample
from onlevel_load.figures import mean_costs
from onlevel_load.report import SpeedReport
from onlevel_load.senders import Generate, questions, receive
from onlevel_meter.levels import Level
from onlevel_orchestrator.ports import Llm
from onlevel_runtime.learners import Learners
from onlevel_settings import Settings, load_settings

MOST_STREAMS = 256
EVERY_TOKEN = "tokenwise"
"""The preset for timing fusion itself. The default sends some sentences whole."""

Name = TypeVar("Name")
Result = TypeVar("Result")

Arm: TypeAlias = Callable[[int], Awaitable[Result]]
"""One of the things compared. It is given the round, which is 0 for the warm-up."""


@dataclass
class Rig:
    settings: Settings
    dtype: str
    checkpoint: str | None
    tokens: int
    rounds: int
    llama_cpp: Path | None = None
    """The folder of a native build's programs."""
    report: SpeedReport = field(default_factory=SpeedReport)

    @property
    def few_rounds(self) -> int:
        """Half the rounds, rounded up, for the slow benchmarks."""
        return (self.rounds + 1) // 2

    @cached_property
    def learners(self) -> Learners:
        return Services(self.settings).learners

    def llm(self, **settings: Any) -> Llm:
        changed = {"max_streams": MOST_STREAMS, **settings}
        return Endless(LlmService(self.settings.llm.model_copy(update=changed)))

    def services(self, llm: Llm, *, run_ahead: bool = False, **predictor: Any) -> Services:
        """Builds services with their own predictor, so that no arm warms another's cache."""
        local = {"host": "127.0.0.1", "port": 0, "max_replies": MOST_STREAMS}
        services = Services(load_settings(predictor=predictor, run_ahead=run_ahead, **local))
        vars(services).update(llm=llm, learners=self.learners)
        return services

    async def interleave(
        self, arms: Mapping[Name, Arm[Result]], rounds: int | None = None
    ) -> dict[Name, list[Result]]:
        """Every other round runs backwards, so that a drift in speed favours no arm."""
        results: dict[Name, list[Result]] = {name: [] for name in arms}
        for number in range(1 + (rounds or self.rounds)):
            for name in list(arms)[:: -1 if number % 2 else 1]:
                results[name].append(await arms[name](number))
        return {name: timed[1:] for name, timed in results.items()}

    def compare(
        self,
        case: str,
        unit: str,
        ours: Sequence[float],
        theirs: Sequence[float],
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> float:
        """Adds a row. The ratio is the median of the rounds' own ratios."""
        ratios = [own / other for own, other in zip(ours, theirs, strict=True)]
        ratio = median(ratios)
        row = {"case": case, "unit": unit, "measured": median(ours), "against": median(theirs)}
        row |= {"ratio": ratio, "lowest": min(ratios), "highest": max(ratios)}
        if at_least or at_most:
            met = (at_least or 0) <= ratio <= (at_most or ratio)
            row |= {"target": f"≥ {at_least}" if at_least else f"≤ {at_most}", "met": met}
            self.report.require(met, f"{case}: {ratio:.3g}, not {row['target']}")
        self.report.add("ratios", row)
        return ratio

    def explain(self, case: str, runs: Iterable[Sequence[Sample]]) -> None:
        costs = mean_costs([sample for samples in runs for sample in samples])
        self.report.add("mean_step", {"case": case, **costs})

    def state(self, case: str, unit: str, values: Sequence[float]) -> None:
        spread = {"measured": median(values), "lowest": min(values), "highest": max(values)}
        self.report.add("figures", {"case": case, "unit": unit, **spread})


@asynccontextmanager
async def over_grpc(services: Services) -> AsyncIterator[Generate]:
    server, settings = GrpcServer(services, Role.ORCHESTRATOR), services.settings
    await server.start()
    try:
        key, trust = settings.own_key, settings.tls_trust
        async with AsyncClient(server.address, api_key=key, tls=trust) as client:
            yield client.send
    finally:
        await server.stop()


def asked(
    level: Level, streams: int, number: int, **options: Unpack[GenerateOptions]
) -> list[GenerateRequest]:
    """A round's requests: the same for every arm, and new in every round."""
    requests = list(islice(questions(level, number * streams, **options), streams))
    for seed, request in enumerate(requests, number * streams):
        request.seed = seed
    return requests


async def together(generate: Generate, requests: Iterable[GenerateRequest]) -> list[Sample]:
    async def one(request: GenerateRequest) -> Sample:
        await receive(generate, request, sample := Sample())
        return sample

    return await asyncio.gather(*map(one, requests))


def decode_rate(samples: Sequence[Sample]) -> float:
    """Total tokens per second while all streams are decoding, which excludes prefill.

    Each stream's last piece is left out too, since it flushes the tokens that were held back.
    """
    streams = [sample.arrivals[:-1] or [(0.0, 0)] for sample in samples]
    start, end = max(pieces[0][0] for pieces in streams), min(pieces[-1][0] for pieces in streams)
    if start >= end:
        raise FailedPrecondition("the replies were too short to time together; raise --tokens")

    def own_rate(pieces: list[tuple[float, int]]) -> float:
        times, tokens = zip(*pieces, strict=True)
        first, last = bisect_right(times, start) - 1, bisect_left(times, end)
        return float(sum(tokens[first + 1 : last + 1]) / (times[last] - times[first]))

    return sum(map(own_rate, streams))
