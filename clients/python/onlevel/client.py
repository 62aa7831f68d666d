"""The blocking client."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import suppress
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
from onlevel.channel import DEFAULT_ADDRESS, Trust, key_metadata, open_channel
from onlevel.errors import from_rpc_error
from onlevel.v1 import orchestrator_pb2 as api
from onlevel.v1.common_pb2 import Vocabulary
from onlevel.v1.orchestrator_pb2_grpc import OrchestratorServiceStub


class Client:
    """A client for `onlevel serve` or a cluster. `timeout` limits each call, in seconds."""

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        api_key: str | None = None,
        tls: Trust = False,
        timeout: float | None = None,
    ) -> None:
        self._key = key_metadata(api_key)
        self._channel = open_channel(address, tls)
        self._stub = OrchestratorServiceStub(self._channel)
        self._timeout = timeout

    def stream(
        self, messages: Messages, level: str, **options: Unpack[GenerateOptions]
    ) -> Generator[api.GenerateResponse]:
        """Streams the reply. The last response has the complete result in its `reply` field.

        Closing the generator cancels the call.
        """
        return self._resuming(self._stub.Generate, generate_request(messages, level, **options))

    def generate(
        self, messages: Messages, level: str, **options: Unpack[GenerateOptions]
    ) -> api.Reply:
        return deque(self.stream(messages, level, **options), maxlen=1)[0].reply

    def stream_rewrite(
        self, text: str, level: str, vocabulary: Vocabulary | None = None, predictor: str = ""
    ) -> Generator[api.RewriteResponse]:
        """Streams the text at `level`. The last response has the result in `rewritten`."""
        return self._resuming(
            self._stub.Rewrite, rewrite_request(text, level, vocabulary, predictor)
        )

    def rewrite(
        self, text: str, level: str, vocabulary: Vocabulary | None = None, predictor: str = ""
    ) -> api.Rewritten:
        return deque(self.stream_rewrite(text, level, vocabulary, predictor), maxlen=1)[0].rewritten

    def score(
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
                return self._stub.Score(state.request, timeout=state.timeout, metadata=self._key)
            except grpc.RpcError as failure:
                state.recover(failure)

    def info(self) -> api.InfoResponse:
        try:
            return self._stub.Info(api.InfoRequest(), timeout=self._timeout, metadata=self._key)
        except grpc.RpcError as failure:
            raise from_rpc_error(failure) from None

    def _resuming(self, call: Callable[..., Any], request: Request) -> Generator[Any]:
        state = RetryState(request, self._timeout)
        while True:
            responses = call(state.request, timeout=state.timeout, metadata=self._key)
            try:
                for response in responses:
                    # Reading on to the status keeps the server from seeing a cancellation.
                    if is_last := state.record(response):
                        with suppress(grpc.RpcError):
                            next(responses, None)
                    yield response
                    if is_last:
                        return
            except grpc.RpcError as failure:
                time.sleep(state.recover(failure))
            finally:
                responses.cancel()

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
