"""Asks the LLM for one reply's candidates, if need be before the token they follow is settled."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import TypeAlias

from cachetools import LRUCache

from onlevel.v1 import orchestrator_pb2 as api
from onlevel.v1.llm_pb2 import DecodeResponse
from onlevel_orchestrator.ports import Stream

# Time for the batch's other replies to hand in their guesses, before scoring holds them up.
HEAD_START_S = 0.003
# A few sentences' worth, since the attempts at a sentence begin alike.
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

    async def top_k_after(self, reply_ids: TokenIds) -> DecodeResponse:
        if reply_ids not in self._cache:
            start = time.perf_counter()
            await self._finish_prefetch()
            if reply_ids not in self._cache:
                await self._fetch(reply_ids)
            waited_ms = (time.perf_counter() - start) * 1000
            queue_ms = min(self._cache[reply_ids].queue_ms, waited_ms)
            self.usage.queue_ms += queue_ms
            self.usage.llm_ms += waited_ms - queue_ms
        return self._cache[reply_ids]

    async def prefetch(self, reply_ids: TokenIds) -> None:
        """Lets the LLM work while the predictor does. A wrong guess costs a step, never a token."""
        if reply_ids not in self._cache:
            await self._finish_prefetch()
            self._prefetch = asyncio.create_task(self._fetch(reply_ids))
            await asyncio.wait([self._prefetch], timeout=HEAD_START_S)

    async def aclose(self) -> None:
        if self._prefetch:
            self._prefetch.cancel()
            await asyncio.gather(self._prefetch, return_exceptions=True)

    async def _finish_prefetch(self) -> None:
        """A stream takes one question at a time, so a wrong guess is waited for too."""
        if self._prefetch:
            await self._prefetch
            self._prefetch = None

    async def _fetch(self, reply_ids: TokenIds) -> None:
        self.usage.llm_steps += 1
        top_k = self._cache[reply_ids] = await self.stream.candidates(list(reply_ids))
        self.prompt_tokens = top_k.prompt_tokens
