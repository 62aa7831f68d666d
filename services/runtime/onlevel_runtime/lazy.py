"""A value that is slow to build, built once and off the event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

Value = TypeVar("Value")

_loading_a_model = threading.Lock()


class Lazy(Generic[Value]):
    def __init__(self, build: Callable[[], Value]) -> None:
        self._build = build
        self._building: asyncio.Future[Value] | None = None

    async def get(self) -> Value:
        """Concurrent callers share one build. After a failure, the next caller tries again."""
        if self._building is None or (self._building.done() and self._building.exception()):
            # The build gets its own short-lived thread, so that any OpenMP workers it starts exit
            # with it. Leftover workers would slow inference: see `models.TORCH_THREAD`.
            thread = ThreadPoolExecutor(max_workers=1)
            self._building = asyncio.wrap_future(thread.submit(self._build))
            thread.shutdown(wait=False)
        # Cancelling one caller must not cancel the build for the others.
        return await asyncio.shield(self._building)


def lazy_model(load: Callable[[], Value]) -> Lazy[Value]:
    """Models load one at a time: transformers changes torch's global state while it loads one."""

    def load_alone() -> Value:
        with _loading_a_model:
            return load()

    return Lazy(load_alone)
