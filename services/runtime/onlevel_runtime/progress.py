"""Whether this process's work is moving on, which tells a slow server from a stuck one."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Progress:
    """Only the event loop changes it. Any thread may read it."""

    def __init__(self) -> None:
        self._advanced_at = -math.inf
        self._step_starts: list[float] = []
        self._waits = 0

    def advance(self) -> None:
        self._advanced_at = time.monotonic()

    @contextmanager
    def step(self) -> Iterator[None]:
        """One pass of a model, which should end soon."""
        self._step_starts.append(start := time.monotonic())
        try:
            yield
        finally:
            self._step_starts.remove(start)
            self.advance()

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Work that may rightly take minutes, such as a download, or that has its own timeout."""
        self._waits += 1
        try:
            yield
        finally:
            self._waits -= 1

    @property
    def longest_step_s(self) -> float:
        now = time.monotonic()
        return now - min(self._step_starts, default=now)

    @property
    def idle_s(self) -> float:
        """Since a token was last worked on."""
        return 0 if self._step_starts else time.monotonic() - self._advanced_at

    @property
    def since_progress_s(self) -> float:
        """One stuck model counts, even while another is working."""
        return max(self.longest_step_s, 0 if self._waits else self.idle_s)


progress = Progress()
