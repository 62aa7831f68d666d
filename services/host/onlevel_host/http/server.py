"""Runs the HTTP app under uvicorn, in the same event loop as the gRPC server."""

import asyncio
import socket
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext

import uvicorn

from onlevel.errors import FailedPrecondition, InvalidArgument
from onlevel_host.assembly import Services
from onlevel_host.files import connections_per_port
from onlevel_host.http.app import make_app
from onlevel_host.http.connections import Acceptor, Connection

DEFAULT_HTTP_PORT = 8000
BACKLOG = 2048


class HttpServer(uvicorn.Server):
    """Binds its port when constructed."""

    def __init__(self, services: Services, port: int, *, chat: bool) -> None:
        settings = services.settings
        self._drain_s = settings.drain_s
        self._shares_port = settings.share_ports
        config = uvicorn.Config(
            make_app(services, chat=chat),
            http=Connection,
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
        listener = _listen(settings.host.strip("[]"), port, settings.share_ports)
        self._acceptor = Acceptor(
            listener,
            lambda: Connection(config, self.server_state, {}),
            config.ssl,
            connections_per_port(),
            settings.idle_timeout_s,
        )
        host, port = listener.getsockname()[:2]
        self.address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Disables uvicorn's signal handlers, because the process stops both servers itself."""
        return nullcontext()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        serving = asyncio.create_task(self.serve(sockets=[]))
        accepting = asyncio.create_task(self._acceptor.run())
        try:
            yield
        finally:
            self.should_exit = True
            await serving
            accepting.cancel()
            await asyncio.wait([accepting])

    async def drain(self) -> None:
        """Gives the calls in progress `drain_s` to finish."""
        deadline = time.monotonic() + self._drain_s
        if self._shares_port:
            # The kernel keeps assigning new connections to this server until it stops listening.
            self._acceptor.stop_listening()
            # Closing an idle connection could cut off a call that is on its way. So each one ends
            # with its next response, or when it times out.
            self.server_state.lame_duck = True
            for connection in self.server_state.connections:
                connection.retire(within=0)
        while time.monotonic() < deadline and self._has_work():  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    def _has_work(self) -> bool:
        is_awaited = self._shares_port and self._acceptor.has_connections
        return is_awaited or bool(self.server_state.tasks)


def _listen(host: str, port: int, shared: bool) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(
            (host, port), family=family, backlog=BACKLOG, reuse_port=shared
        )
    except OSError:
        raise FailedPrecondition(
            f"can't listen on {host}:{port}; is it in use? --http-port picks another"
        ) from None
    # Accepted connections inherit TCP_NODELAY. Without it, Nagle's algorithm would delay each
    # streamed token until the previous one was acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
