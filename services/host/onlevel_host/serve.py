"""The life of a server process: listen, load, serve, drain."""

import asyncio
import gc
import signal
from contextlib import nullcontext, suppress

import structlog

from onlevel.errors import Unavailable
from onlevel.v1.predictor_pb2 import PredictRequest
from onlevel_host.assembly import Services
from onlevel_host.grpc_server import GrpcServer, Role
from onlevel_host.http.calls import Phase
from onlevel_host.http.server import DEFAULT_HTTP_PORT, HttpServer
from onlevel_host.logs import log_as_json
from onlevel_host.settings import Settings
from onlevel_llm.service import LlmService
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Language
from onlevel_predictor.service import PredictorService

log = structlog.get_logger()


async def serve(settings: Settings, role: Role) -> None:
    """Runs until SIGINT, SIGTERM or the death of its engine."""
    log_as_json()
    services = Services(settings)
    grpc, http = GrpcServer(services, role), _http_server(services, role)
    async with http.running() if http else nullcontext():
        await grpc.start()
        try:
            await warm_up(services, role)
            stopping = asyncio.Event()
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, stopping.set)
            await grpc.set_ready(True)
            if http:
                http.phase = Phase.READY
            log.info("serving", role=role, grpc=grpc.address, http=http and http.address)
            await _until(stopping, services, role)
        finally:
            await asyncio.gather(grpc.stop(), *([http.drain()] if http else []))


async def _until(stopping: asyncio.Event, services: Services, role: Role) -> None:
    """A dead engine ends the process, so that whatever supervises it starts another."""
    llm = services.llm if role is not Role.PREDICTOR else None
    while not stopping.is_set():
        if isinstance(llm, LlmService) and llm.failure:
            raise Unavailable(llm.failure)
        with suppress(TimeoutError):
            await asyncio.wait_for(stopping.wait(), timeout=1)


def _http_server(services: Services, role: Role) -> HttpServer | None:
    chat, port = role in (Role.ALL, Role.ORCHESTRATOR), services.settings.http_port
    if port is None and not chat:
        return None
    return HttpServer(services, DEFAULT_HTTP_PORT if port is None else port, chat=chat)


async def warm_up(services: Services, role: Role) -> None:
    """Loads all but the default chat models, which wait until their language is asked for."""
    if role is not Role.LLM:
        for level in (language.levels[0] for language in Language):
            await asyncio.to_thread(services.learners.meter.score, "a", Learner(level))
            if isinstance(services.predictor, PredictorService):
                # The first reaches the classifier, and the second the index of unfinished words.
                await services.predictor.predict(PredictRequest(level=level, candidates=["", "xq"]))
    named = role is not Role.PREDICTOR and services.settings.llm.model
    if named and isinstance(services.llm, LlmService):
        await services.llm.load(Language.ENGLISH)
    # What has loaded stays for good, and walking it would stop every reply for 200 ms at a time.
    gc.collect()
    gc.freeze()
