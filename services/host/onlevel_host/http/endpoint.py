"""Takes one HTTP call through the gate to its handler."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from onlevel.errors import DeadlineExceeded, OnlevelError, Unavailable
from onlevel_host.assembly import Services
from onlevel_host.health import Phase
from onlevel_host.http.calls import Call
from onlevel_host.http.origins import check_origin
from onlevel_host.keys import POLLS

Handler: TypeAlias = Callable[[Call], Coroutine[None, None, None]]


@dataclass
class Endpoint:
    """The ASGI app for one route.

    It replaces Starlette's request handling, which neither cancels a handler when its client
    disconnects nor times out an idle client.
    """

    name: str
    answer: Handler
    services: Services

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        call = Call(Request(scope, receive), send, self.services.gate)
        # The call runs in its own task, so that a disconnect can cancel it without uvicorn treating
        # the cancellation as an application error.
        with suppress(asyncio.CancelledError, DeadlineExceeded):
            await asyncio.create_task(self._run(call))

    async def _run(self, call: Call) -> None:
        gate, settings = self.services.gate, self.services.settings
        # On a shared port a draining server gets no new connections. It answers the last calls on
        # its old ones, because their callers had no way to choose the healthy server beside it.
        always_answers = settings.share_ports or self.name in POLLS
        try:
            with gate.call(self.name, call.request.headers):
                if not gate.keys.are_required:
                    check_origin(call.request.headers, settings.http_origins)
                if self.services.health.phase is Phase.DRAINING and not always_answers:
                    raise Unavailable("the server is shutting down")
                await self.answer(call)
        except OnlevelError as error:
            await call.fail(error)
        finally:
            call.stop_watching()
