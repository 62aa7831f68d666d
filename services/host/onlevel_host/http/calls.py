"""Handles one HTTP call: access checks, reading the body, responding, and client disconnects."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

import orjson
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from onlevel.errors import DeadlineExceeded, OnlevelError, Unavailable
from onlevel_host.access import REQUEST_ID_HEADER, Gate, request_id
from onlevel_host.http.errors import TooLarge, code_of, error_body, status_of
from onlevel_host.http.origins import check_origin
from onlevel_settings import Settings

MAX_BODY_BYTES = 16 << 20


class Phase(StrEnum):
    LOADING = "loading"
    READY = "ready"
    DRAINING = "draining"


class Call:
    def __init__(self, request: Request, send: Send, gate: Gate) -> None:
        self.request = request
        self._send = send
        self._gate = gate
        self._streaming = False
        self._disconnect_watcher: asyncio.Task[None] | None = None

    async def body(self, limit: int = MAX_BODY_BYTES) -> bytes:
        """Reads the request body. After this returns, a client disconnect cancels the call."""
        body, declared = bytearray(), int(self.request.headers.get("content-length", 0))
        chunks = self.request.stream()
        while max(len(body), declared) <= limit:
            try:
                async with self._gate.waiting_for_caller():
                    chunk = await anext(chunks)
            except ClientDisconnect:
                raise asyncio.CancelledError from None
            if not chunk:
                self._disconnect_watcher = asyncio.create_task(
                    self._cancel_when_closed(asyncio.current_task())
                )
                return bytes(body)
            body += chunk
        raise TooLarge(f"the body is over {limit >> 20} MiB")

    async def json(self, content: object, status: int = 200) -> None:
        await self.respond(Response(orjson.dumps(content), status, media_type="application/json"))

    async def respond(self, response: Response) -> None:
        await self._start(response.status_code, response.raw_headers)
        await self._write({"type": "http.response.body", "body": response.body})

    async def event(self, content: object, name: str = "") -> None:
        """Sends one server-sent event.

        The 200 status is not sent until the first event, so that an earlier error can still be
        returned with its own HTTP status.
        """
        if not self._streaming:
            self._streaming = True
            # `x-accel-buffering: no` stops an nginx proxy from buffering the events.
            headers = [(b"content-type", b"text/event-stream"), (b"x-accel-buffering", b"no")]
            await self._start(200, headers)
        label = f"event: {name}\n".encode() if name else b""
        body = b"%bdata: %b\n\n" % (label, orjson.dumps(content))
        await self._write({"type": "http.response.body", "body": body, "more_body": True})

    async def end_events(self, last: bytes = b"data: [DONE]\n\n") -> None:
        await self._write({"type": "http.response.body", "body": last})

    async def fail(self, error: OnlevelError) -> None:
        status = status_of(error)
        content = error_body(str(error), status, code_of(error))
        if not self._streaming:
            await self.json(content, status)
        elif not isinstance(error, DeadlineExceeded):
            await self.event(content)
            await self.end_events()

    def stop_watching(self) -> None:
        """Stops watching for a client disconnect, so that one no longer cancels the call."""
        if self._disconnect_watcher:
            self._disconnect_watcher.cancel()

    async def _start(self, status: int, headers: list[tuple[bytes, bytes]]) -> None:
        own_id = REQUEST_ID_HEADER.encode(), request_id.get().encode()
        headers = [*headers, own_id, (b"cache-control", b"no-store")]
        await self._write({"type": "http.response.start", "status": status, "headers": headers})

    async def _write(self, message: Message) -> None:
        async with self._gate.waiting_for_caller():
            await self._send(message)

    async def _cancel_when_closed(self, handler_task: asyncio.Task[object] | None) -> None:
        while (await self.request.receive())["type"] != "http.disconnect":
            pass
        if handler_task:
            handler_task.cancel()


@dataclass
class Endpoint:
    """The ASGI app for one route.

    It replaces Starlette's request handling, which neither cancels a handler when its client
    disconnects nor times out an idle client.
    """

    name: str
    answer: Callable[[Call], Coroutine[None, None, None]]
    settings: Settings
    phase: Callable[[], Phase]

    def __post_init__(self) -> None:
        self._gate = Gate(self.settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        call = Call(Request(scope, receive), send, self._gate)
        # The call runs in its own task, so that a disconnect can cancel it without uvicorn treating
        # the cancellation as an application error.
        with suppress(asyncio.CancelledError, DeadlineExceeded):
            await asyncio.create_task(self._run(call))

    async def _run(self, call: Call) -> None:
        try:
            with self._gate.call(self.name, call.request.headers):
                if not (self.settings.api_key or self.settings.more_api_keys):
                    check_origin(call.request.headers, self.settings.http_origins)
                if self.phase() is Phase.DRAINING:
                    raise Unavailable("the server is shutting down")
                await self.answer(call)
        except OnlevelError as error:
            await call.fail(error)
        finally:
            call.stop_watching()
