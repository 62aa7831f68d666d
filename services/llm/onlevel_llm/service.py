"""Streams: a prompt, then the candidates that follow whichever tokens the caller chooses."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from onlevel.errors import InvalidArgument, OnlevelError, ResourceExhausted
from onlevel.v1.llm_pb2 import DecodeResponse, DescribeResponse, Prompt
from onlevel_llm.engine import MAX_TOP_K, Context
from onlevel_llm.model import Model, load_model
from onlevel_runtime import metrics
from onlevel_runtime.lazy import lazy_model
from onlevel_settings.llm import LlmSettings


@dataclass
class DecodeStream:
    model: Model
    context: Context
    prompt_ids: list[int]
    top_k: int
    unreported_wait_ms: float

    async def candidates(self, reply_ids: list[int]) -> DecodeResponse:
        """The tokens that could follow the reply so far. A shorter or changed reply rewinds."""
        token_bytes = self.model.token_bytes
        room = self.model.engine.context_tokens - len(self.prompt_ids)
        if len(reply_ids) >= room:
            raise InvalidArgument("token_ids: the reply no longer fits the model's context")
        # Inside the engine, such an id would fail the whole batch.
        if max(so_far := self.prompt_ids + reply_ids) >= self.model.engine.vocabulary_size:
            raise InvalidArgument("token_ids: not in the model's vocabulary")
        top = await self.context.next_tokens(so_far)
        if not math.isfinite(top.logits[0]):
            raise OnlevelError("the model's logits are not numbers; try another dtype")
        token_ids = top.token_ids[: self.top_k]
        waited_ms, self.unreported_wait_ms = self.unreported_wait_ms, 0
        return DecodeResponse(
            token_ids=token_ids,
            logits=top.logits[: self.top_k],
            # A model's output layer may be padded beyond its tokenizer.
            token_bytes=[token_bytes.get(token_id, b"") for token_id in token_ids],
            prompt_tokens=len(self.prompt_ids),
            max_reply_tokens=room,
            queue_ms=top.queue_ms + waited_ms,
        )


class LlmService:
    def __init__(self, settings: LlmSettings) -> None:
        self._settings = settings
        self._models = {
            name: lazy_model(partial(load_model, name, settings))
            for name in settings.models.values()
        }
        self._loaded: dict[str, Model] = {}
        self.open_streams = 0

    @property
    def failure(self) -> str | None:
        return next(filter(None, (model.engine.failure for model in self._loaded.values())), None)

    async def load(self, language: str) -> Model:
        if language not in self._settings.models:
            raise InvalidArgument(f"language: must be one of {', '.join(self._settings.models)}")
        self._loaded[language] = await self._models[self._settings.models[language]].get()
        return self._loaded[language]

    @asynccontextmanager
    async def open(self, prompt: Prompt) -> AsyncIterator[DecodeStream]:
        if not prompt.messages:
            raise InvalidArgument("messages: there are none")
        if not 1 <= prompt.top_k <= MAX_TOP_K:
            raise InvalidArgument(f"top_k: must be from 1 to {MAX_TOP_K}")
        if self.open_streams >= self._settings.max_streams:
            raise ResourceExhausted(f"all {self._settings.max_streams} LLM streams are in use")
        self.open_streams += 1
        metrics.open_streams.inc()
        try:
            start = time.perf_counter()
            model = await self.load(prompt.language)
            prompt_ids = await asyncio.to_thread(model.encode, prompt.messages)
            waited_ms = (time.perf_counter() - start) * 1000
            async with model.engine.open() as context:
                yield DecodeStream(model, context, prompt_ids, prompt.top_k, waited_ms)
        finally:
            self.open_streams -= 1
            metrics.open_streams.dec()

    async def describe(self) -> DescribeResponse:
        return DescribeResponse(
            models=self._settings.models,
            open_streams=self.open_streams,
            fingerprints={language: model.fingerprint for language, model in self._loaded.items()},
        )
