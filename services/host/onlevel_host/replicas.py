"""Client-side load balancing and failover across a service's replicas."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import TypeVar

import grpc

from onlevel.channel import Trust, open_async_channel
from onlevel.errors import OnlevelError, ResourceExhausted, Unavailable

Result = TypeVar("Result")

RETRY_PAUSE_S = 0.1


@dataclass
class ReplicaConnection:
    address: str
    channel: grpc.aio.Channel
    open_calls: int = 0


class ReplicaPool:
    """Routes calls by affinity key, with bounded load.

    A key's preferred replica is passed over once it has more than `slack` open calls beyond those
    of the least loaded replica.
    """

    def __init__(self, service: str, addresses: Collection[str], tls: Trust, slack: int) -> None:
        self._service = service
        self._tls = tls
        self._slack = slack
        self._connections: dict[str, ReplicaConnection] = {}
        self._active = [self._connection_to(address) for address in addresses]

    async def update(self, addresses: Collection[str]) -> None:
        """Routes new calls to `addresses`. Calls in progress on a removed replica continue."""
        self._active = [self._connection_to(address) for address in addresses]
        for address, replica in list(self._connections.items()):
            if address not in addresses and not replica.open_calls:
                await self._connections.pop(address).channel.close()

    def in_order(self, affinity: bytes) -> list[ReplicaConnection]:
        """The replicas in the order to try them for this key, with overloaded replicas last.

        The order comes from rendezvous hashing, so all callers prefer the same replica for a key,
        and removing a replica moves only the keys that preferred it.
        """
        load_limit = min((replica.open_calls for replica in self._active), default=0) + self._slack

        def rank(replica: ReplicaConnection) -> tuple[int, bytes]:
            excess = max(replica.open_calls - load_limit, 0)
            return excess, hashlib.blake2b(replica.address.encode() + affinity).digest()

        return sorted(self._active, key=rank)

    async def call(
        self,
        attempt: Callable[[ReplicaConnection], Awaitable[Result]],
        affinity: bytes,
        patience_s: float,
        *,
        wait_for_room: bool = False,
    ) -> Result:
        """Calls `attempt` on each replica in turn until one succeeds, retrying for `patience_s`.

        If no replica succeeds and one was at capacity, its `ResourceExhausted` is raised without
        retrying, unless `wait_for_room` is set.
        """
        deadline = time.monotonic() + patience_s
        while True:
            cause: OnlevelError | str = "none is running"
            full = None
            for replica in self.in_order(affinity):
                # `update` may have removed this replica during the previous attempt.
                if replica not in self._active:
                    continue
                replica.open_calls += 1
                try:
                    return await attempt(replica)
                except Unavailable as error:
                    cause = error
                except ResourceExhausted as error:
                    cause = full = error
                finally:
                    replica.open_calls -= 1
            if full and not wait_for_room:
                raise full
            if time.monotonic() >= deadline:
                raise Unavailable(f"no {self._service} replica answers: {cause}")
            await asyncio.sleep(RETRY_PAUSE_S)

    def _connection_to(self, address: str) -> ReplicaConnection:
        if address not in self._connections:
            self._connections[address] = ReplicaConnection(
                address, open_async_channel(address, self._tls)
            )
        return self._connections[address]
