"""A value that is slow to build, built once and off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Lazy(Generic[Value]):
    def __init__(self, build: Callable[[], Value]) -> None:
        self._build = build
        self._building: asyncio.Future[Value] | None = None

    async def get(self) -> Value:
        """Concurrent callers share one build. After a failure, the next caller tries again."""
        if self._building is None or (self._building.done() and self._building.exception()):
            # A thread that ends with the build, and takes its OpenMP team with it.
            thread = ThreadPoolExecutor(max_workers=1)
            self._building = asyncio.wrap_future(thread.submit(self._build))
            thread.shutdown(wait=False)
        # One caller giving up must not cancel the build for the others.
        return await asyncio.shield(self._building)
