"""A value that is slow to build, built once and off the event loop."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Lazy(Generic[Value]):
    def __init__(self, build: Callable[[], Value]) -> None:
        self._build = build
        self._building: asyncio.Task[Value] | None = None

    async def get(self) -> Value:
        """Concurrent callers share one build. After a failure, the next caller tries again."""
        if self._building is None or (self._building.done() and self._building.exception()):
            self._building = asyncio.create_task(asyncio.to_thread(self._build))
        # One caller giving up must not cancel the build for the others.
        return await asyncio.shield(self._building)
