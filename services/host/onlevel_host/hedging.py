"""One call's attempts on several replicas. The first answer wins, and the others are cancelled.

A silent replica may be frozen or only slow. Asking another one as well is right in both cases.
"""

import asyncio
import math
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from onlevel.errors import OnlevelError, ResourceExhausted, Unavailable
from onlevel_host.replica import PROBES_A_STALL, ReplicaConnection

Result = TypeVar("Result")


@dataclass
class _Attempt:
    replica: ReplicaConnection
    started_at: float = field(default_factory=time.monotonic)

    @property
    def silent_s(self) -> float:
        return time.monotonic() - max(self.started_at, self.replica.progressed_at)


class HedgedCall(Generic[Result]):
    def __init__(
        self, ask: Callable[[ReplicaConnection], Coroutine[None, None, Result]], stall_s: float
    ) -> None:
        self._ask = ask
        self._stall_s = stall_s
        self._attempts: dict[asyncio.Task[Result], _Attempt] = {}
        self._progressed_at = time.monotonic()
        self._first_failed_at = math.inf
        self.cause: OnlevelError | str = "none is running"
        self.refusal: ResourceExhausted | None = None

    @property
    def waiting_on(self) -> list[ReplicaConnection]:
        return [attempt.replica for attempt in self._attempts.values()]

    @property
    def fruitless_s(self) -> float:
        """A replica's progress gives the call more time only while the call is waiting on it."""
        failing_since = math.inf if self._attempts else self._first_failed_at
        return time.monotonic() - min(self._progressed_at, failing_since)

    async def try_on(self, replica: ReplicaConnection) -> asyncio.Task[Result] | None:
        """Adds an attempt. Returns the one that won, or None once all have failed or stalled."""
        self._attempts[asyncio.create_task(self._ask(replica))] = _Attempt(replica)
        replica.open_calls += 1
        while self._attempts:
            patience_s = self._stall_s - min(each.silent_s for each in self._attempts.values())
            if patience_s <= 0:
                self.cause = f"silent for {self.fruitless_s:.0f} s"
                break
            if winner := await self.wait(min(patience_s, self._stall_s / PROBES_A_STALL)):
                return winner
        return None

    async def wait(self, seconds: float) -> asyncio.Task[Result] | None:
        if not self._attempts:
            await asyncio.sleep(seconds)
            return None
        due_at = time.monotonic() + seconds
        ended, _ = await asyncio.wait(
            self._attempts, timeout=seconds, return_when=asyncio.FIRST_COMPLETED
        )
        for task in ended:
            self._attempts.pop(task).replica.open_calls -= 1
            if not isinstance(error := task.exception(), Unavailable | ResourceExhausted):
                return task
            self.cause, self._first_failed_at = error, min(self._first_failed_at, time.monotonic())
            if isinstance(error, ResourceExhausted):
                self.refusal = error
        for attempt in self._attempts.values():
            # If this process was held up itself, it could not have heard from the replica.
            if time.monotonic() - due_at > self._stall_s / 2:
                attempt.started_at = time.monotonic()
            attempt.replica.probe()
            self._progressed_at = max(self._progressed_at, attempt.replica.progressed_at)
            if attempt.silent_s >= self._stall_s:
                attempt.replica.note_stall()
        return None

    def close(self) -> None:
        for task, attempt in self._attempts.items():
            attempt.replica.open_calls -= 1
            if not task.cancel():
                # Reading a loser's error keeps asyncio from logging it as unhandled.
                task.exception()
