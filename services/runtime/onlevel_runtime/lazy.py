"""A value that is slow to build, built once and off the event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from onlevel_runtime.loading import Stage, staged
from onlevel_runtime.progress import progress

Value = TypeVar("Value")

_loading_a_model = threading.Lock()


class Lazy(Generic[Value]):
    def __init__(self, build: Callable[[], Value]) -> None:
        self._build = build
        self._building: asyncio.Future[Value] | None = None

    async def get(self) -> Value:
        """Concurrent callers share one build. After a failure, the next caller tries again."""
        if self._building is None or (self._building.done() and self._building.exception()):
            self._building = self._start()
        if self._building.done():
            return self._building.result()
        with progress.waiting():
            # Cancelling one caller must not cancel the build for the others.
            return await asyncio.shield(self._building)

    def _start(self) -> asyncio.Future[Value]:
        return asyncio.get_running_loop().run_in_executor(None, self._build)


class LazyModel(Lazy[Value]):
    stage = Stage.UNLOADED

    def _start(self) -> asyncio.Future[Value]:
        self.stage = Stage.LOADING
        # The build gets its own short-lived thread, so that any OpenMP workers it starts exit
        # with it. Leftover workers would slow inference: see `models.TORCH_THREAD`.
        thread = ThreadPoolExecutor(max_workers=1)
        building = asyncio.wrap_future(thread.submit(self._load))
        thread.shutdown(wait=False)
        return building

    def _load(self) -> Value:
        # Models load one at a time: transformers changes torch's global state while it loads one.
        with _loading_a_model, staged(lambda stage: setattr(self, "stage", stage)):
            return self._build()
