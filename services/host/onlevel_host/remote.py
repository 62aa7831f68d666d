"""The LLM and predictor services of another process, behind the interfaces they have in this one."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import grpc

from onlevel.channel import OPTIONS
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
    def __init__(self, address: str) -> None:
        self._stub = LlmServiceStub(grpc.aio.insecure_channel(address, OPTIONS))

    @asynccontextmanager
    async def open(self, prompt: Prompt) -> AsyncIterator[RemoteStream]:
        call = self._stub.Decode()  # type: ignore[call-arg]
        try:
            yield RemoteStream(call, prompt)
        finally:
            call.cancel()

    async def describe(self) -> DescribeResponse:
        with _domain_errors():
            return await self._stub.Describe(DescribeRequest())


class RemotePredictor:
    def __init__(self, address: str) -> None:
        self._stub = PredictorServiceStub(grpc.aio.insecure_channel(address, OPTIONS))

    async def predict(self, request: PredictRequest) -> PredictResponse:
        with _domain_errors():
            return await self._stub.Predict(request)
