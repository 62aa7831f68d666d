"""Client-side load balancing and failover across a service's replicas."""

import asyncio
import hashlib
import math
import time
from collections.abc import Callable, Collection, Coroutine, Iterator
from contextlib import closing
from typing import TypeVar

from onlevel.errors import Unavailable
from onlevel_host.hedging import HedgedCall
from onlevel_host.replica import ReplicaConnection
from onlevel_runtime.progress import progress
from onlevel_settings import Settings

Result = TypeVar("Result")

RETRY_PAUSE_S = 0.1


class ReplicaPool:
    """Routes calls by affinity key, with bounded load.

    A key's preferred replica is passed over once it has more than `slack` open calls beyond those
    of the least loaded replica.
    """

    def __init__(
        self, service: str, addresses: Collection[str], settings: Settings, slack: int
    ) -> None:
        self._service = service
        self._settings = settings
        self._slack = slack
        self._connections: dict[str, ReplicaConnection] = {}
        self._active = [self._connection_to(address) for address in addresses]
        self._down_since = math.inf

    @property
    def has_ready_replica(self) -> bool:
        return any(replica.is_ready for replica in self._active)

    async def probe(self) -> None:
        if self._active:
            await asyncio.wait([replica.probe() for replica in self._active])
        now = time.monotonic()
        is_loading = any(now - each.progressed_at < self._settings.stall_s for each in self._active)
        is_up = self.has_ready_replica or is_loading
        self._down_since = math.inf if is_up else min(self._down_since, now)

    async def update(self, addresses: Collection[str]) -> None:
        """Routes new calls to `addresses`. Calls in progress on a removed replica continue."""
        self._active = [self._connection_to(address) for address in addresses]
        for address, replica in list(self._connections.items()):
            if address not in addresses and not replica.open_calls:
                await self._connections.pop(address).close()

    def in_order(self, affinity: bytes) -> list[ReplicaConnection]:
        """The replicas in the order to try them for this key, with ailing or busy replicas last.

        The order comes from rendezvous hashing, so all callers prefer the same replica for a key,
        and removing a replica moves only the keys that preferred it.
        """
        well = (each for each in self._active if each.is_ready and not each.has_stalled)
        load_limit = min((replica.open_calls for replica in well), default=0) + self._slack

        def rank(replica: ReplicaConnection) -> tuple[bool, bool, int, bytes]:
            excess = max(replica.open_calls - load_limit, 0)
            preference = hashlib.blake2b(replica.address.encode() + affinity).digest()
            return not replica.is_ready, replica.has_stalled, excess, preference

        return sorted(self._active, key=rank)

    async def call(
        self,
        ask: Callable[[ReplicaConnection], Coroutine[None, None, Result]],
        affinity: bytes,
        patience_s: float,
        *,
        first: ReplicaConnection | None = None,
        wait_for_room: bool = False,
    ) -> Result:
        """Asks the replicas in turn, each when the ones before it have failed or stalled.

        It gives up after `patience_s` in which none has made progress. If every replica fails and
        one was at capacity, its `ResourceExhausted` is raised at once, unless `wait_for_room`.
        """
        progress.advance()
        with progress.waiting(), closing(HedgedCall(ask, self._settings.stall_s)) as call:
            if first and (winner := await call.try_on(first)):
                return winner.result()
            while True:
                for replica in self._not_yet_asked(call, affinity):
                    if winner := await call.try_on(replica):
                        return winner.result()
                if call.refusal and not (wait_for_room or call.waiting_on):
                    raise call.refusal
                # Counting from the outage's start keeps a caller's retry from doubling its wait.
                if max(call.fruitless_s, time.monotonic() - self._down_since) >= patience_s:
                    raise Unavailable(f"no {self._service} replica answers: {call.cause}")
                if winner := await call.wait(RETRY_PAUSE_S):
                    return winner.result()

    def _not_yet_asked(
        self, call: HedgedCall[Result], affinity: bytes
    ) -> Iterator[ReplicaConnection]:
        for replica in self.in_order(affinity):
            # `update` may have removed this replica during the previous attempt.
            if replica in self._active and replica not in call.waiting_on:
                yield replica

    def _connection_to(self, address: str) -> ReplicaConnection:
        if address not in self._connections:
            self._connections[address] = ReplicaConnection(self._service, address, self._settings)
        return self._connections[address]
