"""Continuous batching and admission, for every engine that runs in this process."""

import asyncio
import time
from collections.abc import AsyncIterator, Hashable
from concurrent.futures import Executor
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Protocol, TypeAlias

from onlevel_llm.kv_budget import KvBudget
from onlevel_runtime.batching import Batcher

# A stream idle for this long releases its KV cache, which is rebuilt if the stream continues.
IDLE_S = 10.0
# Idleness is checked this often. If others are waiting for KV cache, one idle interval is enough to
# release a stream's cache.
IDLE_CHECK_S = 1.0
MAX_BATCH_STREAMS = 256
MAX_TOP_K = 50


@dataclass(frozen=True, slots=True)
class TopK:
    """The likeliest `MAX_TOP_K` next tokens, best first."""

    token_ids: list[int]
    logits: list[float]
    queue_ms: float = 0.0


Query: TypeAlias = tuple[Hashable, list[int]]
"""A stream, and all of its tokens so far."""


class Runner(Protocol):
    """Runs a model's forward passes. Its methods are called on one thread, and may block."""

    context_tokens: int
    vocabulary_size: int
    kv_cache_tokens: int
    kv_block_tokens: int
    failure: str | None
    """Why the engine has stopped, if it has. The process must then be restarted."""

    def step(self, queries: list[Query]) -> list[TopK | None]:
        """Runs one forward pass. A result is None while that query's prefill is unfinished.

        The caller then submits the same query again.
        """

    def end(self, stream: Hashable) -> None:
        """Frees the stream's KV cache, if it has one."""


class BatchedEngine:
    def __init__(self, runner: Runner, thread: Executor) -> None:
        self.runner = runner
        self.batcher = Batcher(runner.step, MAX_BATCH_STREAMS, thread)
        self.budget = KvBudget(runner.kv_cache_tokens, runner.kv_block_tokens)
        self.context_tokens = min(runner.context_tokens, runner.kv_cache_tokens)
        self.vocabulary_size = runner.vocabulary_size

    @asynccontextmanager
    async def open(self) -> AsyncIterator["BatchedContext"]:
        context = BatchedContext(self)
        try:
            yield context
        finally:
            context.release()


class BatchedContext:
    def __init__(self, engine: BatchedEngine) -> None:
        self._engine = engine
        self._idle: asyncio.TimerHandle | None = None

    async def next_tokens(self, token_ids: list[int]) -> TopK:
        """The likeliest tokens after `token_ids`, which include the prompt.

        Usually the list is the last call's plus one token, but it may differ anywhere.
        """
        if self._idle:
            self._idle.cancel()
        try:
            queue_ms = await self._reserve(len(token_ids))
            query = (self, list(token_ids))
            while True:
                done = await self._engine.batcher.submit(query, 1, stream=self)
                queue_ms += done.queue_ms
                if done.result:
                    return replace(done.result, queue_ms=queue_ms)
        finally:
            self._watch_idleness(0)

    def release(self) -> None:
        engine = self._engine
        if self._idle:
            self._idle.cancel()
        engine.batcher.stop_expecting(self)
        # The engine thread runs jobs in order, so the cache is freed after the current step and
        # before any step that needs the space.
        engine.batcher.thread.submit(engine.runner.end, self)
        engine.budget.release(self)

    def _watch_idleness(self, idle_s: float) -> None:
        # A reply may hold one idle stream while it waits for KV cache for a second one, such as a
        # rewording. Releasing idle streams prevents that from deadlocking.
        if idle_s >= IDLE_S or (idle_s and self._engine.budget.has_waiters):
            self.release()
        else:
            pause = min(IDLE_CHECK_S, IDLE_S)
            self._idle = asyncio.get_running_loop().call_later(
                pause, self._watch_idleness, idle_s + pause
            )

    async def _reserve(self, tokens: int) -> float:
        """Reserves KV cache for `tokens` tokens, and returns the milliseconds spent waiting."""
        start = time.perf_counter()
        if not self._engine.budget.try_grow(self, tokens):
            self.release()
            await self._engine.budget.admit(self, tokens)
        return (time.perf_counter() - start) * 1000
