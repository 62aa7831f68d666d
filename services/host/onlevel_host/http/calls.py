"""Handles one HTTP call: reading the body, responding, and client disconnects."""

import asyncio

import orjson
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message, Send

from onlevel.errors import DeadlineExceeded, OnlevelError
from onlevel_host.access import REQUEST_ID_HEADER, Gate
from onlevel_host.http.errors import TooLarge, code_of, error_body, status_of
from onlevel_runtime.calls import current_call

MAX_BODY_BYTES = 16 << 20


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
        own_id = REQUEST_ID_HEADER.encode(), current_call().request_id.encode()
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
