"""`onlevel serve`: runs a server until it receives SIGINT or SIGTERM, or its LLM engine fails."""

import asyncio
import signal
from contextlib import suppress

import structlog

from onlevel.errors import Unavailable
from onlevel_host.assembly import Services
from onlevel_host.grpc_server import Role
from onlevel_host.http.server import DEFAULT_HTTP_PORT
from onlevel_host.logs import log_as_json
from onlevel_host.server import Server, warm_up
from onlevel_llm.service import LlmService
from onlevel_settings import Settings

log = structlog.get_logger()


async def serve(settings: Settings, role: Role) -> None:
    log_as_json()
    services, http_port = Services(settings), settings.http_port
    if http_port is None and role.has_orchestrator:
        http_port = DEFAULT_HTTP_PORT
    # On a shared port, a server that listened while loading would take calls from the ready ones.
    if settings.share_ports:
        await warm_up(services, role)
    server = Server(services, role, http_port)
    await server.start()
    try:
        if not settings.share_ports:
            await warm_up(services, role)
        stopping = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        await server.set_ready(True)
        http_address = server.http and server.http.address
        log.info("serving", role=role, grpc=server.grpc.address, http=http_address)
        await _wait_for_shutdown(stopping, services, role)
    finally:
        await server.stop()


async def _wait_for_shutdown(stopping: asyncio.Event, services: Services, role: Role) -> None:
    """Raises if the LLM engine fails, so that the process exits and its supervisor restarts it."""
    llm = services.llm if role is not Role.PREDICTOR else None
    while not stopping.is_set():
        if isinstance(llm, LlmService) and llm.failure:
            raise Unavailable(llm.failure)
        with suppress(TimeoutError):
            await asyncio.wait_for(stopping.wait(), timeout=1)
