"""A connection to one replica, and what is known of how that replica is doing."""

import asyncio
import math
import time

import grpc
import structlog

from onlevel.channel import key_metadata, open_async_channel
from onlevel.v1.status_pb2 import StatusRequest
from onlevel.v1.status_pb2_grpc import StatusServiceStub
from onlevel_runtime import metrics
from onlevel_settings import Settings

# A waiting call asks this often within `stall_s` whether its replica is making progress.
PROBES_A_STALL = 6
# A replica that left a call unanswered is avoided for this long, even if it says that it is ready.
AVOIDED_S = 30

_CANT_SERVE = (
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.DEADLINE_EXCEEDED,
    grpc.StatusCode.UNAUTHENTICATED,
)
log = structlog.get_logger()


class ReplicaConnection:
    def __init__(self, service: str, address: str, settings: Settings) -> None:
        self.address = address
        self.channel = open_async_channel(address, settings.tls_trust)
        self.open_calls = 0
        self.is_ready = True
        """What the latest probe found."""
        self.progressed_at = -math.inf
        self._service = service
        self._settings = settings
        self._stalled_at = self._probed_at = -math.inf
        self._probing: asyncio.Task[None] | None = None

    @property
    def has_stalled(self) -> bool:
        return time.monotonic() - self._stalled_at < AVOIDED_S

    def note_stall(self) -> None:
        if not self.has_stalled:
            log.warning("stalled", service=self._service, address=self.address)
            metrics.replica_stalls.labels(self._service).inc()
        self._stalled_at = time.monotonic()

    def probe(self) -> asyncio.Task[None]:
        """Asks for the replica's status. Callers that come close together share one question."""
        is_due = time.monotonic() - self._probed_at >= self._settings.stall_s / PROBES_A_STALL
        if not self._probing or (self._probing.done() and is_due):
            self._probed_at = time.monotonic()
            self._probing = asyncio.create_task(self._ask_status())
        return self._probing

    async def close(self) -> None:
        if self._probing:
            self._probing.cancel()
        await self.channel.close()

    async def _ask_status(self) -> None:
        try:
            status = await StatusServiceStub(self.channel).Status(
                StatusRequest(),
                metadata=key_metadata(self._settings.own_key),
                timeout=self._settings.stall_s,
            )
        except grpc.RpcError as error:
            self.is_ready = error.code() not in _CANT_SERVE
        else:
            self.is_ready = status.ready
            self.progressed_at = max(self.progressed_at, time.monotonic() - status.since_progress_s)
