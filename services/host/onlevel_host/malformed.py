"""Refuses a request that can't be parsed. gRPC's own answer is UNKNOWN, as if the server broke."""

from functools import cache
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from onlevel_host.servicers import Context


class RefuseMalformed(grpc.aio.ServerInterceptor):
    async def intercept_service(self, continuation: Any, details: grpc.HandlerCallDetails) -> Any:
        handler = await continuation(details)
        ours = handler and details.method.startswith("/onlevel.")
        return _parsing(handler) if ours and not handler.request_streaming else handler


@cache
def _parsing(handler: Any) -> Any:
    kind = "unary_stream" if handler.response_streaming else "unary_unary"

    async def answer(data: bytes, context: Context) -> object:
        try:
            request = handler.request_deserializer(data)
        except DecodeError:
            cause = "request: not a valid message, or a string in it is not UTF-8"
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, cause)
        return await getattr(handler, kind)(request, context)

    return handler._replace(request_deserializer=None, **{kind: answer})
