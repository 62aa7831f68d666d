"""The orchestrator's whole view of the other two services, in this process or across gRPC."""

from contextlib import AbstractAsyncContextManager
from typing import Protocol

from onlevel.v1.llm_pb2 import DecodeResponse, DescribeResponse, Prompt
from onlevel.v1.predictor_pb2 import PredictRequest, PredictResponse


class Stream(Protocol):
    async def candidates(self, reply_ids: list[int], reply_text: str = "") -> DecodeResponse:
        """The tokens that could follow the reply so far. A shorter or changed reply rewinds.

        An engine in the LLM service reads the ids, and another server the text.
        """


class Llm(Protocol):
    def open(self, prompt: Prompt) -> AbstractAsyncContextManager[Stream]: ...

    async def describe(self) -> DescribeResponse: ...


class Predictor(Protocol):
    async def predict(self, request: PredictRequest) -> PredictResponse: ...
