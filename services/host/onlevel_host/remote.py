"""The LLM and predictor services of another process, behind their usual interfaces."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import grpc

from onlevel.channel import open_async_channel
from onlevel.errors import Unavailable, from_rpc_error
from onlevel.v1.llm_pb2 import (
    DecodeRequest,
    DecodeResponse,
    DescribeRequest,
    DescribeResponse,
    Prompt,
)
from onlevel.v1.llm_pb2_grpc import LlmServiceStub
from onlevel.v1.predictor_pb2 import PredictRequest, PredictResponse
from onlevel.v1.predictor_pb2_grpc import PredictorServiceStub
from onlevel_host.access import outgoing_metadata
from onlevel_host.settings import Settings
from onlevel_runtime.prefixes import shared_length


@contextmanager
def _domain_errors() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        raise from_rpc_error(error) from None


class RemoteStream:
    def __init__(
        self, call: "grpc.aio.StreamStreamCall[DecodeRequest, DecodeResponse]", prompt: Prompt
    ) -> None:
        self._call = call
        self._prompt: Prompt | None = prompt
        self._sent: list[int] = []

    async def candidates(self, reply_ids: list[int]) -> DecodeResponse:
        kept = shared_length(self._sent, reply_ids)
        request = DecodeRequest(prompt=self._prompt, kept_tokens=kept, token_ids=reply_ids[kept:])
        self._prompt, self._sent = None, list(reply_ids)
        with _domain_errors():
            if not self._call.done():
                await self._call.write(request)
            response = await self._call.read()
        if not isinstance(response, DecodeResponse):
            raise Unavailable("the LLM service ended the stream")
        return response


class RemoteLlm:
    def __init__(self, address: str, settings: Settings) -> None:
        self._settings = settings
        self._stub = LlmServiceStub(open_async_channel(address, settings.tls_trust))

    @asynccontextmanager
    async def open(self, prompt: Prompt) -> AsyncIterator[RemoteStream]:
        call = self._stub.Decode(metadata=outgoing_metadata(self._settings))  # type: ignore[call-arg]
        try:
            yield RemoteStream(call, prompt)
        finally:
            call.cancel()

    async def describe(self) -> DescribeResponse:
        with _domain_errors():
            return await self._stub.Describe(
                DescribeRequest(), metadata=outgoing_metadata(self._settings)
            )


class RemotePredictor:
    def __init__(self, address: str, settings: Settings) -> None:
        self._settings = settings
        self._stub = PredictorServiceStub(open_async_channel(address, settings.tls_trust))

    async def predict(self, request: PredictRequest) -> PredictResponse:
        with _domain_errors():
            return await self._stub.Predict(request, metadata=outgoing_metadata(self._settings))
