"""Rejects a request that can't be parsed with INVALID_ARGUMENT.

By default gRPC returns UNKNOWN, which looks like a server fault.
"""

from functools import cache
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from onlevel_host.access import Gate
from onlevel_host.servicers import Context, handling


class RefuseMalformed(grpc.aio.ServerInterceptor):
    """Covers unary requests only, because streamed requests are parsed inside `handling`."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._wrapped_handler = cache(self._wrap_handler)

    async def intercept_service(self, continuation: Any, details: grpc.HandlerCallDetails) -> Any:
        handler = await continuation(details)
        if handler and details.method.startswith("/onlevel.") and not handler.request_streaming:
            return self._wrapped_handler(handler, details.method)
        return handler

    def _wrap_handler(self, handler: Any, path: str) -> Any:
        kind = "unary_stream" if handler.response_streaming else "unary_unary"

        async def answer(data: bytes, context: Context) -> object:
            try:
                request = handler.request_deserializer(data)
            except DecodeError:
                async with handling(path.rpartition("/")[2], context, self._gate):
                    raise
            return await getattr(handler, kind)(request, context)

        return handler._replace(request_deserializer=None, **{kind: answer})
