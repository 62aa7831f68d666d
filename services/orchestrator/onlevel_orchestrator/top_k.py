"""Fetches one reply's top-k candidates from the LLM, with a cache and a prefetch."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import TypeAlias

from cachetools import LRUCache

from onlevel.v1 import orchestrator_pb2 as api
from onlevel.v1.llm_pb2 import DecodeResponse
from onlevel_orchestrator.ports import Stream
from onlevel_orchestrator.prefix import Prefix

# After starting a prefetch, a reply waits up to this long, so that other replies can add theirs to
# the same LLM batch before the predictor takes the CPU.
PREFETCH_PAUSE_S = 0.003
# The cache covers a few sentences, because retries of a sentence often begin with the same tokens.
CACHED_STEPS = 256

TokenIds: TypeAlias = tuple[int, ...]


@dataclass
class TopKStream:
    stream: Stream
    usage: api.Cost
    runs_ahead: bool = False
    prompt_tokens: int = 0
    _cache: LRUCache[TokenIds, DecodeResponse] = field(
        default_factory=lambda: LRUCache(CACHED_STEPS)
    )
    _prefetch: asyncio.Task[None] | None = None

    async def top_k_after(self, reply: Prefix) -> DecodeResponse:
        if reply.token_ids not in self._cache:
            start = time.perf_counter()
            await self._finish_prefetch()
            if reply.token_ids not in self._cache:
                await self._fetch(reply)
            waited_ms = (time.perf_counter() - start) * 1000
            queue_ms = min(self._cache[reply.token_ids].queue_ms, waited_ms)
            self.usage.queue_ms += queue_ms
            self.usage.llm_ms += waited_ms - queue_ms
        return self._cache[reply.token_ids]

    async def prefetch(self, reply: Prefix) -> None:
        """Lets the LLM work while the predictor does. A wrong guess only wastes an LLM step."""
        if reply.token_ids not in self._cache:
            await self._finish_prefetch()
            self._prefetch = asyncio.create_task(self._fetch(reply))
            await asyncio.wait([self._prefetch], timeout=PREFETCH_PAUSE_S)

    async def aclose(self) -> None:
        if self._prefetch:
            self._prefetch.cancel()
            await asyncio.gather(self._prefetch, return_exceptions=True)

    async def _finish_prefetch(self) -> None:
        """A stream takes one request at a time, so even a wrong guess has to be waited for."""
        if self._prefetch:
            await self._prefetch
            self._prefetch = None

    async def _fetch(self, reply: Prefix) -> None:
        self.usage.llm_steps += 1
        top_k = await self.stream.candidates(list(reply.token_ids), reply.text)
        self._cache[reply.token_ids] = top_k
        self.prompt_tokens = top_k.prompt_tokens or self.prompt_tokens
