"""The LLM and predictor services of other processes, behind their usual interfaces.

Those services hold only caches, so a call or stream that loses its replica goes on at another.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress

import grpc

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
from onlevel_host.replica import ReplicaConnection
from onlevel_host.replicas import ReplicaPool
from onlevel_runtime.calls import current_call
from onlevel_runtime.prefixes import shared_length
from onlevel_settings import Settings

# How many more open calls a preferred replica may have than the least busy one before it is passed
# over. The LLM's slack is larger, because moving a conversation means prefilling its whole prompt
# again, while moving a Predict call only recomputes one text.
LLM_SLACK = 8
PREDICTOR_SLACK = 1

_GAVE_UP_ON_CALL = (grpc.StatusCode.CANCELLED, grpc.StatusCode.DEADLINE_EXCEEDED)
# What gRPC says, under other codes than UNAVAILABLE, when a connection breaks during a call.
_BROKEN_CONNECTION = ("Internal error from Core", "Stream removed", "RST_STREAM")


@contextmanager
def _domain_errors() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        details = error.details() or ""
        if error.code() in _GAVE_UP_ON_CALL or any(sign in details for sign in _BROKEN_CONNECTION):
            raise Unavailable(details) from None
        raise from_rpc_error(error) from None


class _DecodeCall:
    """One Decode call to one replica. A stream opens a new one when it fails over."""

    def __init__(self, replica: ReplicaConnection, prompt: Prompt, settings: Settings) -> None:
        self._call = LlmServiceStub(replica.channel).Decode(metadata=outgoing_metadata(settings))
        self.replica = replica
        self._prompt: Prompt | None = prompt
        self._sent_ids: list[int] = []
        self._sent_text = ""
        replica.open_calls += 1

    async def candidates(self, reply_ids: list[int], reply_text: str) -> DecodeResponse:
        tokens = shared_length(self._sent_ids, reply_ids)
        characters = shared_length(self._sent_text, reply_text)
        request = DecodeRequest(
            prompt=self._prompt,
            kept_tokens=tokens,
            token_ids=reply_ids[tokens:],
            kept_characters=characters,
            text=reply_text[characters:],
        )
        self._prompt, self._sent_ids, self._sent_text = None, list(reply_ids), reply_text
        with _domain_errors():
            # Writing to a finished call fails without a status, so the read below reports the
            # error.
            with suppress(asyncio.InvalidStateError):
                await self._call.write(request)
            response = await self._call.read()
        if not isinstance(response, DecodeResponse):
            raise Unavailable("the LLM service ended the stream")
        return response

    def close(self) -> None:
        self._call.cancel()
        self.replica.open_calls -= 1


class RemoteStream:
    def __init__(self, replicas: ReplicaPool, prompt: Prompt, settings: Settings) -> None:
        self._replicas = replicas
        self._prompt = prompt
        self._affinity = _opening(prompt)
        self._settings = settings
        self._call: _DecodeCall | None = None

    async def candidates(self, reply_ids: list[int], reply_text: str = "") -> DecodeResponse:
        async def ask(replica: ReplicaConnection) -> DecodeResponse:
            # An attempt owns its call until it has an answer, so one that fails or loses closes it.
            if (call := self._call) and call.replica is replica:
                self._call = None
            else:
                call = _DecodeCall(replica, self._prompt, self._settings)
            try:
                response = await call.candidates(reply_ids, reply_text)
            except BaseException:
                call.close()
                raise
            self.close()
            self._call = call
            return response

        return await self._replicas.call(
            ask,
            self._affinity,
            self._settings.failover_s,
            first=self._call.replica if self._call else None,
            # A new reply is refused when every replica is full; one that has begun waits its turn.
            wait_for_room=bool(self._call or reply_ids),
        )

    def close(self) -> None:
        if self._call:
            self._call.close()
        self._call = None


class RemoteLlm:
    def __init__(self, addresses: str, settings: Settings) -> None:
        self._settings = settings
        self.replicas = ReplicaPool("LLM", _split(addresses), settings, LLM_SLACK)

    @asynccontextmanager
    async def open(self, prompt: Prompt) -> AsyncIterator[RemoteStream]:
        with closing(RemoteStream(self.replicas, prompt, self._settings)) as stream:
            yield stream

    async def describe(self) -> DescribeResponse:
        async def ask(replica: ReplicaConnection) -> DescribeResponse:
            with _domain_errors():
                return await LlmServiceStub(replica.channel).Describe(
                    DescribeRequest(), metadata=outgoing_metadata(self._settings)
                )

        return await self.replicas.call(ask, b"", patience_s=0)


class RemotePredictor:
    def __init__(self, addresses: str, settings: Settings) -> None:
        self._settings = settings
        self.replicas = ReplicaPool("predictor", _split(addresses), settings, PREDICTOR_SLACK)

    async def predict(self, request: PredictRequest) -> PredictResponse:
        async def ask(replica: ReplicaConnection) -> PredictResponse:
            with _domain_errors():
                return await PredictorServiceStub(replica.channel).Predict(
                    request, metadata=outgoing_metadata(self._settings)
                )

        # One reply's calls prefer one replica, which has just scored their prefix.
        affinity = current_call().request_id.encode()
        return await self.replicas.call(ask, affinity, self._settings.failover_s)


def _opening(prompt: Prompt) -> bytes:
    """The routing key for prefix cache affinity: the messages up to the learner's first one."""
    roles = [message.role for message in prompt.messages]
    count = roles.index("user") + 1 if "user" in roles else 1
    return "".join(message.content for message in prompt.messages[:count]).encode()


def _split(addresses: str) -> list[str]:
    return addresses.replace(",", " ").split()
