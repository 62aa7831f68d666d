"""Accepts HTTP connections, and closes those that hold a file without making a call.

uvicorn times out neither a request's headers nor a TLS handshake, and accepts until the process
has no files left.
"""

import asyncio
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from ssl import SSLContext

from uvicorn.protocols.http.h11_impl import H11Protocol

HEADERS_S = 10
ACCEPT_BATCH = 16
SWEEP_INTERVAL_S = 1


class Connection(H11Protocol):
    """Unlike uvicorn's httptools protocol, its h11 protocol limits the size of headers."""

    opening: asyncio.Task[object]
    """Makes the transport, which includes the TLS handshake."""
    waiting_since: float
    """When it opened, or last moved a call on. Headers count only once they are whole."""
    _unsent_bytes = 0

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.has_call:
            self.waiting_since = time.monotonic()

    def on_response_complete(self) -> None:
        self.waiting_since = time.monotonic()
        super().on_response_complete()

    @property
    def has_call(self) -> bool:
        """The call's own timeouts apply while this holds."""
        return bool(self.cycle and not (self.cycle.response_complete or self.is_closing))

    @property
    def is_closing(self) -> bool:
        return self.opening.done() and (not self.transport or self.transport.is_closing())

    @property
    def is_closed(self) -> bool:
        return self.opening.done() and self not in self.connections

    @property
    def awaits_answer(self) -> bool:
        return self.has_call and not self.cycle.more_body

    def has_timed_out(self, idle_s: float) -> bool:
        unsent = self.transport.get_write_buffer_size() if self.transport else 0
        if self.has_call or unsent != self._unsent_bytes:
            self.waiting_since, self._unsent_bytes = time.monotonic(), unsent
        return time.monotonic() - self.waiting_since > (
            idle_s if unsent else min(HEADERS_S, idle_s)
        )

    def abort(self) -> None:
        """Unlike closing, this does not wait for the caller to read what is still buffered."""
        self.opening.cancel()
        if self.transport:
            self.transport.abort()


class Acceptor:
    """At `limit` connections, a new one takes the place of the one that has been silent longest."""

    def __init__(
        self,
        listener: socket.socket,
        connection: Callable[[], Connection],
        tls: SSLContext | None,
        limit: int,
        idle_s: float,
    ) -> None:
        self._listener = listener
        self._new_connection = connection
        self._tls = tls
        self._limit = limit
        self._idle_s = idle_s
        self._connections: set[Connection] = set()

    @property
    def has_connections(self) -> bool:
        return not all(connection.is_closed for connection in self._connections)

    async def run(self) -> None:
        self._listener.setblocking(False)
        try:
            while True:
                # `_accept` stops listening after an error, so that it does not spin.
                if self._listener.fileno() >= 0:
                    asyncio.get_running_loop().add_reader(self._listener, self._accept)
                await asyncio.sleep(SWEEP_INTERVAL_S)
                self._forget_closed()
                for connection in self._connections:
                    if connection.has_timed_out(self._idle_s):
                        connection.abort()
        finally:
            self.stop_listening()
            for connection in self._connections:
                connection.abort()

    def stop_listening(self) -> None:
        if self._listener.fileno() >= 0:
            # Closing would reset the connections that the kernel has already queued here.
            self._accept(self._limit)
            asyncio.get_running_loop().remove_reader(self._listener)
            self._listener.close()

    def _accept(self, most: int = ACCEPT_BATCH) -> None:
        for _ in range(most):
            try:
                accepted, _address = self._listener.accept()
            except (BlockingIOError, ConnectionAbortedError):
                return
            except OSError:
                asyncio.get_running_loop().remove_reader(self._listener)
                return
            if self._make_room():
                self._open(accepted)
            else:
                accepted.close()

    def _make_room(self) -> bool:
        if len(self._connections) >= self._limit:
            self._forget_closed()
        if len(self._connections) >= self._limit:
            silent = (each for each in self._connections if not each.awaits_answer)
            if not (oldest := min(silent, key=lambda each: each.waiting_since, default=None)):
                return False
            oldest.abort()
            self._connections.remove(oldest)
        return True

    def _forget_closed(self) -> None:
        self._connections = {each for each in self._connections if not each.is_closed}

    def _open(self, accepted: socket.socket) -> None:
        loop, connection = asyncio.get_running_loop(), self._new_connection()

        async def shake_hands() -> None:
            with suppress(OSError):
                await loop.connect_accepted_socket(lambda: connection, accepted, ssl=self._tls)

        def close_if_cancelled(opening: asyncio.Task[object]) -> None:
            if opening.cancelled():
                accepted.close()

        connection.opening = loop.create_task(shake_hands())
        connection.opening.add_done_callback(close_if_cancelled)
        connection.waiting_since = time.monotonic()
        self._connections.add(connection)
