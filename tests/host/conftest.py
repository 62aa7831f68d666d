import asyncio

import httpx2
import pytest
import structlog.testing

from host.replies import REQUEST, write
from onlevel_host.assembly import Services
from onlevel_host.grpc_server import GrpcServer, Role
from onlevel_host.server import Server
from onlevel_llm.service import LlmService
from onlevel_settings import Settings


@pytest.fixture(scope="session")
def embedded(tiny_model):
    return Services(Settings(llm={"model": tiny_model, "dtype": "float32"}))


@pytest.fixture(scope="session")
async def expected(embedded):
    return await write(embedded.orchestrator.generate(REQUEST))


@pytest.fixture
async def start(embedded):
    """Starts a server with caches of its own. With no time to drain, stopping one is a crash."""
    servers = []

    async def start(role, **settings):
        services = Services(Settings(**{"port": 0, "drain_s": 0} | settings))
        services.learners = type(embedded.learners)(embedded.learners.meter)
        if role is Role.LLM:
            limit = {"max_streams": services.settings.llm.max_streams}
            services.llm = LlmService(embedded.settings.llm.model_copy(update=limit))
        server = GrpcServer(services, role)
        server.services, server.port = services, int(server.address.rpartition(":")[2])
        await server.start()
        servers.append(server)
        return server

    yield start
    await asyncio.gather(*(server.stop() for server in servers))


@pytest.fixture
async def serve(embedded):
    """Starts a whole server, with HTTP, on the models that are loaded already."""
    servers = []

    async def serve(role=Role.ALL, llm=None, http_port=0, **settings):
        services = Services(Settings(**{"port": 0, "drain_s": 0} | settings))
        services.learners = embedded.learners
        if not services.settings.llm_address:
            services.llm = llm or embedded.llm
        if not services.settings.predictor_address:
            services.predictor = embedded.predictor
        server = Server(services, role, http_port)
        server.services, server.address = services, server.grpc.address
        url = f"http://{server.http.address}"
        server.web = httpx2.AsyncClient(base_url=url, timeout=60, trust_env=False, verify=False)
        await server.start()
        await server.set_ready(True)
        servers.append(server)
        return server

    yield serve
    await asyncio.gather(*(server.web.aclose() for server in servers))
    await asyncio.gather(*(server.stop() for server in servers))


@pytest.fixture
def log():
    with structlog.testing.capture_logs() as entries:
        yield entries
