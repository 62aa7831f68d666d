"""Admits streams by the KV cache that they need, so that they never hold more than there is."""

import asyncio
from collections.abc import Hashable

from onlevel_runtime import metrics


class KvBudget:
    """Counts in blocks of `block_tokens`, since an engine may allocate no less."""

    def __init__(self, tokens: int, block_tokens: int = 1) -> None:
        self._block_tokens = block_tokens
        self.free_blocks = tokens // block_tokens
        self._held: dict[Hashable, int] = {}
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()
        metrics.kv_cache_capacity.inc(tokens)

    @property
    def has_waiters(self) -> bool:
        return self._queue.locked()

    def try_grow(self, stream: Hashable, tokens: int) -> bool:
        """Grows an admitted stream's reservation without waiting. Returns whether it succeeded."""
        more = max(self._blocks(tokens) - self._held.get(stream, 0), 0)
        if stream not in self._held or more > self.free_blocks:
            return False
        self._take(stream, more)
        return True

    async def admit(self, stream: Hashable, tokens: int) -> None:
        """Waits in FIFO order for space. The stream must hold no blocks, or two could deadlock."""
        async with self._queue:
            while self._blocks(tokens) > self.free_blocks:
                self._freed.clear()
                await self._freed.wait()
            self._take(stream, self._blocks(tokens))

    def release(self, stream: Hashable) -> None:
        self._take(stream, -self._held.get(stream, 0))
        del self._held[stream]
        self._freed.set()

    def _take(self, stream: Hashable, blocks: int) -> None:
        self.free_blocks -= blocks
        self._held[stream] = self._held.get(stream, 0) + blocks
        metrics.kv_cache_tokens.inc(blocks * self._block_tokens)

    def _blocks(self, tokens: int) -> int:
        return -(-tokens // self._block_tokens)
