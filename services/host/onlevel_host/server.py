"""One process's gRPC and HTTP servers, started and stopped together."""

import asyncio
import gc
from contextlib import AsyncExitStack

from onlevel.v1.predictor_pb2 import PredictRequest
from onlevel_host.assembly import Services
from onlevel_host.grpc_server import GrpcServer, Role
from onlevel_host.health import Phase
from onlevel_host.http.server import HttpServer
from onlevel_host.remote import RemoteLlm, RemotePredictor
from onlevel_llm.service import LlmService
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Language
from onlevel_predictor.service import PredictorService
from onlevel_runtime import tracing
from onlevel_runtime.pacing import pace_threads

HEALTH_INTERVAL_S = 1


class Server:
    """The lifecycle that `onlevel serve` and a Ray replica share: start, set_ready, stop."""

    def __init__(self, services: Services, role: Role, http_port: int | None) -> None:
        """Binds the ports. Without `http_port`, there is no HTTP server."""
        self.grpc = GrpcServer(services, role)
        self.http: HttpServer | None = None
        if http_port is not None:
            self.http = HttpServer(services, http_port, chat=role.has_orchestrator)
        self._role = role
        self._traces_endpoint = services.settings.otlp_traces_endpoint
        self._health = services.health
        used = (services.llm, services.predictor) if role.has_orchestrator else ()
        self._health.needs = [
            each.replicas for each in used if isinstance(each, RemoteLlm | RemotePredictor)
        ]
        self._running = AsyncExitStack()

    async def start(self) -> None:
        """Accepts calls. The health checks fail until `set_ready`."""
        pace_threads()
        endpoint = str(self._traces_endpoint) if self._traces_endpoint else None
        name = "onlevel" if self._role is Role.ALL else f"onlevel-{self._role}"
        await self._running.enter_async_context(tracing.exporting(name, endpoint))
        if self.http:
            await self._running.enter_async_context(self.http.running())
        await self.grpc.start()
        self._running.callback(asyncio.create_task(self._watch_health()).cancel)

    async def set_ready(self, ready: bool) -> None:
        """Says whether it has warmed up. It is healthy only while what it needs answers too."""
        if ready and self._health.phase is Phase.LOADING:
            await self._health.check()
        if self._health.phase is not Phase.DRAINING:
            self._health.phase = Phase.READY if ready else Phase.LOADING
        await self.grpc.set_ready(self._health.is_ready)

    async def stop(self) -> None:
        """Takes no new calls, and gives those in progress `drain_s` to finish."""
        self._health.phase = Phase.DRAINING
        async with self._running:
            await asyncio.gather(self.grpc.stop(), *([self.http.drain()] if self.http else []))

    async def _watch_health(self) -> None:
        while True:
            await asyncio.sleep(HEALTH_INTERVAL_S)
            await self._health.check()
            await self.grpc.set_ready(self._health.is_ready)


async def warm_up(services: Services, role: Role) -> None:
    """Loads the meter, the predictors and any explicitly named LLM. Default LLMs load on demand."""
    if role is not Role.LLM:
        for level in (language.levels[0] for language in Language):
            await asyncio.to_thread(services.learners.meter.score, "a", Learner(level))
            if isinstance(services.predictor, PredictorService):
                # The empty candidate loads the classifier, and "xq" builds the partial-word index.
                await services.predictor.predict(PredictRequest(level=level, candidates=["", "xq"]))
    named = role is not Role.PREDICTOR and services.settings.llm.model
    if named and isinstance(services.llm, LlmService):
        await services.llm.load(Language.ENGLISH)
    # Loaded objects live as long as the process. Freezing them stops the garbage collector from
    # scanning them, which would pause every reply for 200 ms at a time.
    gc.collect()
    gc.freeze()
