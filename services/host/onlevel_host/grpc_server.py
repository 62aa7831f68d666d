"""A gRPC server for one role, with standard health and reflection."""

from enum import StrEnum

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from onlevel.channel import KEEPALIVE_MS
from onlevel.errors import FailedPrecondition
from onlevel.v1.llm_pb2_grpc import add_LlmServiceServicer_to_server
from onlevel.v1.orchestrator_pb2_grpc import add_OrchestratorServiceServicer_to_server
from onlevel.v1.predictor_pb2_grpc import add_PredictorServiceServicer_to_server
from onlevel.v1.status_pb2_grpc import add_StatusServiceServicer_to_server
from onlevel_host.assembly import Services
from onlevel_host.files import connections_per_port
from onlevel_host.malformed import RefuseMalformed
from onlevel_host.servicers import (
    LlmServicer,
    OrchestratorServicer,
    PredictorServicer,
    StatusServicer,
)
from onlevel_settings import Settings

# gRPC enables SO_REUSEPORT by default, which would let a second server start on the same port and
# silently take half the calls.
EXCLUSIVE_PORT_OPTIONS = [("grpc.so_reuseport", 0)]
# A shared port balances connections, not calls. Limiting a connection's age makes clients
# reconnect, so that a server added later also receives traffic.
SHARED_PORT_OPTIONS = [("grpc.max_connection_age_ms", 60_000)]
# The limit on calls waiting for the event loop to accept them. gRPC rejects any more at once.
MAX_PENDING_CALLS = 256
OPTIONS = [
    ("grpc.server.max_pending_requests", MAX_PENDING_CALLS),
    ("grpc.server.max_pending_requests_hard_limit", MAX_PENDING_CALLS),
    ("grpc.max_receive_message_length", 16 << 20),
    # By default, gRPC treats pings as frequent as our clients' keepalives as abuse and closes the
    # connection, which would end long calls.
    ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 2),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.keepalive_time_ms", 3 * KEEPALIVE_MS),
]
# gRPC can't drop a silent connection to make room for a new one, so it must not wait long for one.
HANDSHAKE_S = 5
# A reply holds a second stream while one of its sentences is being reworded.
STREAMS_A_REPLY = 2


class Role(StrEnum):
    ALL = "all"
    ORCHESTRATOR = "orchestrator"
    LLM = "llm"
    PREDICTOR = "predictor"

    @property
    def has_orchestrator(self) -> bool:
        return self in (Role.ALL, Role.ORCHESTRATOR)


class GrpcServer:
    """Binds its port when constructed. Health checks report NOT_SERVING until `set_ready`."""

    def __init__(self, services: Services, role: Role) -> None:
        port_options = (
            SHARED_PORT_OPTIONS if services.settings.share_ports else EXCLUSIVE_PORT_OPTIONS
        )
        options = OPTIONS + port_options + _connection_limits(services.settings)
        self._server = grpc.aio.server(
            options=options, interceptors=[RefuseMalformed(services.gate)]
        )
        self._drain_s = services.settings.drain_s
        self._names = _add_servicers(self._server, services, role)
        self._health = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        standard = [health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection([*self._names, *standard], self._server)
        self.address = _listen(self._server, services.settings)

    async def start(self) -> None:
        await self.set_ready(False)
        await self._server.start()

    async def set_ready(self, ready: bool) -> None:
        statuses = health_pb2.HealthCheckResponse
        for name in ["", *self._names]:
            await self._health.set(name, statuses.SERVING if ready else statuses.NOT_SERVING)

    async def stop(self) -> None:
        """Refuse new calls, and give those in progress `drain_s` to finish."""
        await self._health.enter_graceful_shutdown()
        await self._server.stop(self._drain_s)


def _connection_limits(settings: Settings) -> list[tuple[str, int]]:
    idle_ms = int(min(max(settings.idle_timeout_s, 1), 86_400) * 1000)
    return [
        ("grpc.max_allowed_incoming_connections", connections_per_port()),
        ("grpc.server_handshake_timeout_ms", min(HANDSHAKE_S * 1000, idle_ms)),
        # A client opens a new connection by itself when it next makes a call.
        ("grpc.max_connection_idle_ms", idle_ms),
    ]


def _add_servicers(server: grpc.aio.Server, services: Services, role: Role) -> list[str]:
    gate, names = services.gate, ["onlevel.v1.StatusService"]
    add_StatusServiceServicer_to_server(StatusServicer(services.health, gate), server)
    if role.has_orchestrator:
        add_OrchestratorServiceServicer_to_server(
            OrchestratorServicer(services.orchestrator, gate), server
        )
        names.append("onlevel.v1.OrchestratorService")
    if role in (Role.ALL, Role.LLM):
        streams = services.shares(services.settings.llm.max_streams, "LLM streams", STREAMS_A_REPLY)
        add_LlmServiceServicer_to_server(LlmServicer(services.llm, streams, gate), server)
        names.append("onlevel.v1.LlmService")
    # An orchestrator forwards Predict calls, so that load tests need only its address.
    if role is not Role.LLM:
        add_PredictorServiceServicer_to_server(PredictorServicer(services.predictor, gate), server)
        names.append("onlevel.v1.PredictorService")
    return names


def _listen(server: grpc.aio.Server, settings: Settings) -> str:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    address = f"{host}:{settings.port}"
    try:
        if settings.tls_certificate and settings.tls_private_key:
            pair = settings.tls_private_key.read_bytes(), settings.tls_certificate.read_bytes()
            return f"{host}:{server.add_secure_port(address, grpc.ssl_server_credentials([pair]))}"
        return f"{host}:{server.add_insecure_port(address)}"
    except RuntimeError:
        causes = "in use, or the TLS files are wrong" if settings.tls_certificate else "in use"
        raise FailedPrecondition(f"can't listen on {address}; it may be {causes}") from None
