"""The gRPC servicers for the orchestrator, the LLM and the predictor."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import grpc
from google.protobuf.message import DecodeError

from onlevel.errors import InvalidArgument, OnlevelError
from onlevel.v1 import (
    llm_pb2,
    llm_pb2_grpc,
    orchestrator_pb2_grpc,
    predictor_pb2_grpc,
    status_pb2_grpc,
)
from onlevel.v1 import orchestrator_pb2 as api
from onlevel.v1.predictor_pb2 import PredictRequest, PredictResponse
from onlevel.v1.status_pb2 import StatusRequest, StatusResponse
from onlevel_host.access import Gate
from onlevel_host.health import Health
from onlevel_orchestrator.ports import Llm, Predictor, Stream
from onlevel_orchestrator.service import Orchestrator
from onlevel_runtime.calls import CallRecord
from onlevel_runtime.progress import progress
from onlevel_runtime.shares import Shares
from onlevel_settings.keys import OWN_KEY_NAME

Context: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"
# A caller's deadline passes a little before the server's copy of it, which is rounded up by as much
# as 1% and starts later.
DEADLINE_SLACK_S = 0.05


@asynccontextmanager
async def handling(name: str, context: Context, gate: Gate) -> AsyncIterator[CallRecord]:
    """The one place where errors become status codes."""
    headers = {key: str(value) for key, value in context.invocation_metadata() or ()}
    allowed_s = context.time_remaining()
    try:
        with gate.call(name, headers) as call:
            try:
                yield call
            except DecodeError:
                raise InvalidArgument("request: not a valid message with UTF-8 strings") from None
            except asyncio.CancelledError:
                # gRPC reports an expired deadline to a server as a cancellation.
                remaining_s = context.time_remaining()
                if allowed_s is not None and remaining_s <= DEADLINE_SLACK_S + allowed_s / 100:
                    call.code = "DEADLINE_EXCEEDED"
                raise
    except OnlevelError as error:
        await context.abort(error.code, str(error))


@dataclass
class OrchestratorServicer(orchestrator_pb2_grpc.OrchestratorServiceServicer):
    orchestrator: Orchestrator
    gate: Gate

    # Responses are written, not yielded: gRPC drops a cancelled generator without closing it.
    async def Generate(self, request: api.GenerateRequest, context: Context) -> None:  # type: ignore[override]
        await self._write_all("Generate", self.orchestrator.generate(request), "reply", context)

    async def Rewrite(self, request: api.RewriteRequest, context: Context) -> None:  # type: ignore[override]
        await self._write_all("Rewrite", self.orchestrator.rewrite(request), "rewritten", context)

    async def _write_all(
        self, name: str, pieces: AsyncGenerator[Any], result: str, context: Context
    ) -> None:
        async with handling(name, context, self.gate) as call, aclosing(pieces):
            async for piece in pieces:
                # A caller may hang up as soon as it has the result, which is still a success.
                if piece.HasField(result):
                    call.code = "OK"
                async with self.gate.waiting_for_caller():
                    await context.write(piece)

    async def Score(self, request: api.ScoreRequest, context: Context) -> api.ScoreResponse:
        async with handling("Score", context, self.gate):
            return await self.orchestrator.score(request)

    async def Info(self, request: api.InfoRequest, context: Context) -> api.InfoResponse:
        async with handling("Info", context, self.gate):
            return await self.orchestrator.info()


@dataclass
class LlmServicer(llm_pb2_grpc.LlmServiceServicer):
    llm: Llm
    streams: Shares
    gate: Gate

    async def Decode(self, _requests: object, context: Context) -> None:  # type: ignore[override]
        stream: Stream | None = None
        reply_ids, reply_text, response = list[int](), "", None
        async with handling("Decode", context, self.gate) as call, AsyncExitStack() as held:
            # Orchestrators present the server's own key, and have shared out their replies already.
            if call.key != OWN_KEY_NAME:
                held.enter_context(self.streams.hold())
            while request := await self._exchange(response, context):
                stream = stream or await held.enter_async_context(self.llm.open(request.prompt))
                if request.kept_tokens > len(reply_ids):
                    raise InvalidArgument("kept_tokens: more than the reply has")
                reply_ids[request.kept_tokens :] = request.token_ids
                reply_text = reply_text[: request.kept_characters] + request.text
                response = await stream.candidates(reply_ids, reply_text)
                # Cancelling is how a caller ends a stream that has served it.
                call.code = "OK"

    async def _exchange(
        self, response: llm_pb2.DecodeResponse | None, context: Context
    ) -> llm_pb2.DecodeRequest | None:
        """Sends the last response, and returns the next request."""
        async with self.gate.waiting_for_caller():
            if response is not None:
                await context.write(response)
            request = await context.read()
        return request if isinstance(request, llm_pb2.DecodeRequest) else None

    async def Describe(
        self, request: llm_pb2.DescribeRequest, context: Context
    ) -> llm_pb2.DescribeResponse:
        async with handling("Describe", context, self.gate):
            return await self.llm.describe()


@dataclass
class PredictorServicer(predictor_pb2_grpc.PredictorServiceServicer):
    predictor: Predictor
    gate: Gate

    async def Predict(self, request: PredictRequest, context: Context) -> PredictResponse:
        async with handling("Predict", context, self.gate):
            return await self.predictor.predict(request)


@dataclass
class StatusServicer(status_pb2_grpc.StatusServiceServicer):
    health: Health
    gate: Gate

    async def Status(self, request: StatusRequest, context: Context) -> StatusResponse:
        async with handling("Status", context, self.gate):
            return StatusResponse(
                ready=self.health.is_ready, since_progress_s=progress.since_progress_s
            )
