"""Streams: a prompt, then the candidates that follow whichever tokens the caller chooses."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from functools import partial

from onlevel.errors import InvalidArgument, ResourceExhausted
from onlevel.v1.llm_pb2 import DecodeResponse, DescribeResponse, Prompt
from onlevel_llm.batched_engine import MAX_TOP_K
from onlevel_llm.loading import load_model
from onlevel_llm.model import Model, Stream
from onlevel_runtime import metrics, tracing
from onlevel_runtime.lazy import LazyModel
from onlevel_runtime.progress import progress
from onlevel_settings.llm import LlmSettings, is_url


@dataclass
class _WaitReporter:
    """Counts the time spent loading and tokenizing as the first step's queueing."""

    stream: Stream
    waited_ms: float
    is_upstream: bool
    """Another server has no steps that could show progress, but it has its own timeout."""

    async def candidates(self, reply_ids: list[int], reply_text: str = "") -> DecodeResponse:
        with progress.waiting() if self.is_upstream else nullcontext():
            response = await self.stream.candidates(reply_ids, reply_text)
        response.queue_ms += self.waited_ms
        self.waited_ms = 0
        return response


class LlmService:
    def __init__(self, settings: LlmSettings) -> None:
        self._settings = settings
        self._models = {
            name: LazyModel(partial(load_model, name, settings))
            for name in settings.models.values()
        }
        self._loaded: dict[str, Model] = {}
        self.open_streams = 0

    @property
    def failure(self) -> str | None:
        return next(filter(None, (model.failure for model in self._loaded.values())), None)

    async def load(self, language: str) -> Model:
        if language not in self._settings.models:
            raise InvalidArgument(f"language: must be one of {', '.join(self._settings.models)}")
        self._loaded[language] = await self._models[self._settings.models[language]].get()
        return self._loaded[language]

    @asynccontextmanager
    async def open(self, prompt: Prompt) -> AsyncIterator[Stream]:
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
            with tracing.local_span("Decode"):
                model = await self.load(prompt.language)
                is_upstream = is_url(self._settings.models[prompt.language])
                progress.advance()
                async with model.open(prompt) as stream:
                    yield _WaitReporter(stream, (time.perf_counter() - start) * 1000, is_upstream)
        finally:
            self.open_streams -= 1
            metrics.open_streams.dec()

    async def describe(self) -> DescribeResponse:
        return DescribeResponse(
            models=self._settings.models,
            model_states={
                language: self._models[name].stage
                for language, name in self._settings.models.items()
            },
            open_streams=self.open_streams,
            fingerprints={language: model.fingerprint for language, model in self._loaded.items()},
            text_only={language: model.text_only for language, model in self._loaded.items()},
        )
