"""Shares out vLLM's KV cache.

vLLM makes room by preempting running requests, and never a paused session. Sessions that filled
the cache between them would each wait for a block for ever, so they are never allowed to.
"""

import asyncio
from collections.abc import Hashable


class Blocks:
    def __init__(self, count: int) -> None:
        self.free = count
        self._held: dict[Hashable, int] = {}
        self._line = asyncio.Lock()
        self._freed = asyncio.Event()

    def grow(self, stream: Hashable, count: int) -> bool:
        """Raises the share of a stream that has one to `count`, if there is room."""
        more = max(count - self._held.get(stream, 0), 0)
        if stream not in self._held or more > self.free:
            return False
        self.free -= more
        self._held[stream] += more
        return True

    async def wait_for(self, stream: Hashable, count: int) -> None:
        """First come, first served. The stream must hold nothing, or two could block each other."""
        async with self._line:
            while count > self.free:
                self._freed.clear()
                await self._freed.wait()
            self.free -= count
            self._held[stream] = count

    def give_back(self, stream: Hashable) -> None:
        self.free += self._held.pop(stream, 0)
        self._freed.set()
