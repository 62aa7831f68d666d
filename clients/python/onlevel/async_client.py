"""The asyncio client."""

from __future__ import annotations

import asyncio
import copy
from collections.abc import AsyncGenerator, Callable
from typing import Any, Self, Unpack

import grpc

from onlevel.calls import (
    GenerateOptions,
    Messages,
    Request,
    RetryState,
    generate_request,
    rewrite_request,
    score_request,
)
from onlevel.channel import DEFAULT_ADDRESS, Trust, key_metadata, open_async_channel
from onlevel.errors import from_rpc_error
from onlevel.v1 import orchestrator_pb2 as api
from onlevel.v1.common_pb2 import Vocabulary
from onlevel.v1.orchestrator_pb2_grpc import OrchestratorServiceStub


class AsyncClient:
    """The asyncio version of `Client`, with the same arguments and methods."""

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        api_key: str | None = None,
        tls: Trust = False,
        timeout: float | None = None,
    ) -> None:
        self._key = key_metadata(api_key)
        self._channel = open_async_channel(address, tls)
        self._stub = OrchestratorServiceStub(self._channel)
        self._timeout = timeout

    def stream(
        self, messages: Messages, level: str, **options: Unpack[GenerateOptions]
    ) -> AsyncGenerator[api.GenerateResponse]:
        """Streams the reply. The last response has the complete result in its `reply` field.

        Closing the generator cancels the call.
        """
        return self.send(generate_request(messages, level, **options))

    def send(self, request: api.GenerateRequest) -> AsyncGenerator[api.GenerateResponse]:
        """Like `stream`, but takes a prepared request, which it does not modify."""
        return self._resuming(self._stub.Generate, copy.deepcopy(request))

    async def generate(
        self, messages: Messages, level: str, **options: Unpack[GenerateOptions]
    ) -> api.Reply:
        return [response async for response in self.stream(messages, level, **options)][-1].reply

    def stream_rewrite(
        self, text: str, level: str, vocabulary: Vocabulary | None = None, predictor: str = ""
    ) -> AsyncGenerator[api.RewriteResponse]:
        """Streams the text at `level`. The last response has the result in `rewritten`."""
        return self.send_rewrite(rewrite_request(text, level, vocabulary, predictor))

    def send_rewrite(self, request: api.RewriteRequest) -> AsyncGenerator[api.RewriteResponse]:
        """Like `stream_rewrite`, but takes a prepared request, which it does not modify."""
        return self._resuming(self._stub.Rewrite, copy.deepcopy(request))

    async def rewrite(
        self, text: str, level: str, vocabulary: Vocabulary | None = None, predictor: str = ""
    ) -> api.Rewritten:
        responses = self.stream_rewrite(text, level, vocabulary, predictor)
        return [response async for response in responses][-1].rewritten

    async def score(
        self,
        text: str,
        level: str = "",
        vocabulary: Vocabulary | None = None,
        messages: Messages = (),
    ) -> api.ScoreResponse:
        """Measures a text's difficulty for a learner at `level`, or else at the text's own level.

        If `messages` gives the preceding conversation, words the learner used count as known.
        """
        state = RetryState(score_request(text, level, vocabulary, messages), self._timeout)
        while True:
            try:
                return await self._stub.Score(
                    state.request, timeout=state.timeout, metadata=self._key
                )
            except grpc.RpcError as failure:
                state.recover(failure)

    async def info(self) -> api.InfoResponse:
        try:
            return await self._stub.Info(
                api.InfoRequest(), timeout=self._timeout, metadata=self._key
            )
        except grpc.RpcError as failure:
            raise from_rpc_error(failure) from None

    async def _resuming(self, call: Callable[..., Any], request: Request) -> AsyncGenerator[Any]:
        state = RetryState(request, self._timeout)
        while True:
            responses = call(state.request, timeout=state.timeout, metadata=self._key)
            try:
                async for response in responses:
                    # Waiting for the status keeps the server from seeing a cancellation.
                    if is_last := state.record(response):
                        await responses.code()
                    yield response
                    if is_last:
                        return
            except grpc.RpcError as failure:
                await asyncio.sleep(state.recover(failure))
            finally:
                responses.cancel()

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
