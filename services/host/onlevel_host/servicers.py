"""The three services as gRPC sees them."""

import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import grpc

from onlevel.errors import InvalidArgument, OnlevelError
from onlevel.v1 import llm_pb2, llm_pb2_grpc, orchestrator_pb2_grpc, predictor_pb2_grpc
from onlevel.v1 import orchestrator_pb2 as api
from onlevel.v1.predictor_pb2 import PredictRequest, PredictResponse
from onlevel_orchestrator.ports import Llm, Predictor
from onlevel_orchestrator.service import Orchestrator

Context: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"

log = logging.getLogger(__name__)


@asynccontextmanager
async def _status_codes(context: Context) -> AsyncIterator[None]:
    """The one place where errors become status codes."""
    try:
        yield
    except OnlevelError as error:
        await context.abort(error.code, str(error))
    except Exception:
        log.exception("a call failed")
        await context.abort(grpc.StatusCode.INTERNAL, "internal error; see the server's log")


@dataclass
class OrchestratorServicer(orchestrator_pb2_grpc.OrchestratorServiceServicer):
    orchestrator: Orchestrator

    # Responses are written, not yielded: gRPC drops a cancelled generator without closing it.
    async def Generate(self, request: api.GenerateRequest, context: Context) -> None:  # type: ignore[override]
        async with _status_codes(context), aclosing(self.orchestrator.generate(request)) as pieces:
            async for piece in pieces:
                await context.write(piece)

    async def Score(self, request: api.ScoreRequest, context: Context) -> api.ScoreResponse:
        async with _status_codes(context):
            return await self.orchestrator.score(request)

    async def Info(self, request: api.InfoRequest, context: Context) -> api.InfoResponse:
        async with _status_codes(context):
            return await self.orchestrator.info()


@dataclass
class LlmServicer(llm_pb2_grpc.LlmServiceServicer):
    llm: Llm

    async def Decode(  # type: ignore[override]
        self, requests: AsyncIterator[llm_pb2.DecodeRequest], context: Context
    ) -> None:
        stream, reply_ids = None, list[int]()
        async with _status_codes(context), AsyncExitStack() as streams:
            async for request in requests:
                stream = stream or await streams.enter_async_context(self.llm.open(request.prompt))
                if request.kept_tokens > len(reply_ids):
                    raise InvalidArgument("kept_tokens: more than the reply has")
                reply_ids[request.kept_tokens :] = request.token_ids
                await context.write(await stream.candidates(reply_ids))

    async def Describe(
        self, request: llm_pb2.DescribeRequest, context: Context
    ) -> llm_pb2.DescribeResponse:
        async with _status_codes(context):
            return await self.llm.describe()


@dataclass
class PredictorServicer(predictor_pb2_grpc.PredictorServiceServicer):
    predictor: Predictor

    async def Predict(self, request: PredictRequest, context: Context) -> PredictResponse:
        async with _status_codes(context):
            return await self.predictor.predict(request)
