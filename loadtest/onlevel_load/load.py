"""Load tests: a steady load, a sweep for the highest load that meets an objective, and overload."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field, replace
from statistics import fmean

from onlevel.errors import FailedPrecondition, OnlevelError
from onlevel.v1.predictor_pb2 import PredictRequest
from onlevel_host.assembly import Services
from onlevel_host.remote import RemoteLlm
from onlevel_load import figures
from onlevel_load.driver import Load, LoadRun, Send, drive, warm_up
from onlevel_load.report import SpeedReport
from onlevel_load.senders import predictions
from onlevel_load.server import Server
from onlevel_load.traffic import predictor_calls, record
from onlevel_meter.levels import Level
from onlevel_orchestrator.ports import Llm

DOUBLINGS = 10
BISECTIONS = 3
MIN_SHARE_OF_PEAK = 0.9
REFUSAL_P99_MS = 250


@dataclass(frozen=True)
class Objective:
    """A service-level objective: no errors and, optionally, a p99 limit on one kind of latency."""

    latency: str
    p99_ms: float | None

    def miss(self, run: LoadRun) -> str | None:
        if errors := figures.throughput(run)["errors"]:
            return f"at {run.load}, {sum(errors.values()):,} calls failed ({', '.join(errors)})"
        if self.p99_ms is None:
            return None
        if not (measured := figures.latencies(run.samples).get(self.latency)):
            return f"at {run.load}, there was no {self.latency} latency to measure"
        over = f"at {run.load}, p99 {self.latency} latency was {measured['p99']:.1f} ms"
        return f"{over}, over {self.p99_ms:g}" if measured["p99"] > self.p99_ms else None


@dataclass
class LoadTest:
    send: Send
    metrics: Callable[[], Awaitable[dict[str, float]]] | None = None
    report: SpeedReport = field(default_factory=SpeedReport)

    async def steady(self, load: Load, objective: Objective) -> SpeedReport:
        await warm_up(self.send)
        if miss := objective.miss(await self._measure(load)):
            self.report.failures.append(miss)
        return self.report

    async def sweep(self, load: Load, objective: Objective) -> SpeedReport:
        """Doubles the load until it misses the objective, then bisects."""
        await warm_up(self.send)

        def scaled(amount: float) -> Load:
            if load.rate:
                return replace(load, rate=amount)
            return replace(load, concurrency=int(amount))

        good, amount = 0.0, load.rate or load.concurrency
        for _ in range(DOUBLINGS):
            if miss := objective.miss(await self._measure(scaled(amount))):
                break
            good, amount = amount, amount * 2
        for _ in range(BISECTIONS if miss and good else 0):
            middle = (good + amount) / 2 if load.rate else (good + amount) // 2
            if middle > good:
                missed = objective.miss(await self._measure(scaled(middle)))
                good, amount = (good, middle) if missed else (middle, amount)
        self.report.require(good, str(miss))
        if good:
            self.report.add("sweep", {"highest_load": str(scaled(good)), "limit_found": bool(miss)})
        return self.report

    async def overload(self, load: Load, times: float) -> SpeedReport:
        """Measures peak throughput, then sends requests at `times` the rate that the peak allows.

        The server passes if it keeps most of its peak throughput and refuses the excess quickly.
        """
        await warm_up(self.send)
        concurrencies = sorted({max(load.concurrency // 2, 1), load.concurrency})
        runs = [await self._measure(replace(load, concurrency=each)) for each in concurrencies]
        peak = max(map(_tokens_a_second, runs))
        if not peak:
            raise FailedPrecondition("no reply ran within the measured time; raise --seconds")
        capacity = peak / fmean(s.tokens for run in runs for s in run.samples if not s.error)
        overloaded = await self._measure(replace(load, rate=times * capacity))
        kept, report = _tokens_a_second(overloaded) / peak, self.report
        report.add("overload", {"capacity_replies_per_s": capacity, "share_of_peak_kept": kept})
        report.require(kept >= MIN_SHARE_OF_PEAK, f"accepted calls kept {kept:.0%} of the peak")
        failed = figures.throughput(overloaded)["errors"].keys() - {"RESOURCE_EXHAUSTED"}
        report.require(not failed, f"calls ended in {', '.join(sorted(failed))}")
        if refusal := figures.latencies(overloaded.samples).get("refusal"):
            slowest = refusal["p99"]
            report.require(slowest <= REFUSAL_P99_MS, f"refusals took {slowest:.0f} ms at p99")
        report.require(refusal, "no call was refused, so the server was never full")
        return report

    async def _measure(self, load: Load) -> LoadRun:
        before = await self.metrics() if self.metrics else {}
        run = await drive(self.send, load)
        after = await self.metrics() if self.metrics else {}
        figures.add_run(self.report, run, {k: v - before.get(k, 0) for k, v in after.items()})
        return run


def _tokens_a_second(run: LoadRun) -> float:
    return float(figures.throughput(run).get("tokens_per_s", 0))


async def predict_requests(
    server: Server, common: PredictRequest, candidates: int, prefix_characters: int
) -> Iterator[PredictRequest]:
    """Copies of `common`, each with the next prefix and its candidates."""

    def request(call: tuple[str, list[str]]) -> PredictRequest:
        filled = PredictRequest(prefix=call[0], candidates=call[1])
        filled.MergeFrom(common)
        return filled

    # Recording replies is slow, so one call first checks the address, key and options.
    await warm_up(predictions(server.predictor, iter([request(("", ["a"]))])))
    recordings = await record(await _llm_for_recording(server), Level.parse(common.level).language)
    return map(request, predictor_calls(recordings, candidates, prefix_characters))


async def _llm_for_recording(server: Server) -> Llm:
    """The server's LLM service, which saves loading a model in this process.

    A local model is used if the server exposes no LLM service, or if the settings name a model.
    """
    remote = RemoteLlm(server.address, server.settings)
    try:
        await remote.describe()
    except OnlevelError:
        return Services(server.settings).llm
    return Services(server.settings).llm if server.settings.llm.model else remote
