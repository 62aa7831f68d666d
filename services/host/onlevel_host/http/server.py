"""Runs the HTTP app under uvicorn, in the same event loop as the gRPC server."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext

import uvicorn

from onlevel.errors import FailedPrecondition, InvalidArgument
from onlevel_host.assembly import Services
from onlevel_host.http.app import make_app
from onlevel_host.http.calls import Phase

DEFAULT_HTTP_PORT = 8000


class HttpServer(uvicorn.Server):
    """Binds its port when constructed. `/health` reports the current `phase`."""

    def __init__(self, services: Services, port: int, *, chat: bool) -> None:
        settings, self.phase = services.settings, Phase.LOADING
        self._drain_s = settings.drain_s
        self._shares_port = settings.share_ports
        config = uvicorn.Config(
            make_app(services, lambda: self.phase, chat=chat),
            # Unlike httptools, h11 limits the size of headers.
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=1,
            ssl_certfile=settings.tls_certificate,
            ssl_keyfile=settings.tls_private_key,
        )
        try:
            config.load()
        except ssl.SSLError:
            raise InvalidArgument("tls_certificate, tls_private_key: not a PEM pair") from None
        super().__init__(config)
        self._socket = _listen(settings.host.strip("[]"), port, settings.share_ports)
        host, port = self._socket.getsockname()[:2]
        self.address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Disables uvicorn's signal handlers, because the process stops both servers itself."""
        return nullcontext()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        serving = asyncio.create_task(self.serve([self._socket]))
        try:
            yield
        finally:
            self.should_exit = True
            await serving

    async def drain(self) -> None:
        """Refuse new calls, and give those in progress `drain_s` to finish."""
        self.phase = Phase.DRAINING
        if self._shares_port and self.started:
            # On a shared port, the kernel keeps assigning new connections to this server until its
            # listening socket is closed.
            for listener in self.servers:
                listener.close()
            for connection in list(self.server_state.connections):
                connection.shutdown()
        if self.server_state.tasks:
            await asyncio.wait(self.server_state.tasks, timeout=self._drain_s)


def _listen(host: str, port: int, shared: bool) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, reuse_port=shared)
    except OSError:
        raise FailedPrecondition(
            f"can't listen on {host}:{port}; is it in use? --http-port picks another"
        ) from None
    # Accepted connections inherit TCP_NODELAY. Without it, Nagle's algorithm would delay each
    # streamed token until the previous one was acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
