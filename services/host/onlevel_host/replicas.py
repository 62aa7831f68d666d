"""Chooses among a service's replicas, and turns to another when one fails."""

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
    """`slack` is how many calls a preferred replica may have beyond those of the idlest."""

    def __init__(self, service: str, addresses: Collection[str], tls: Trust, slack: int) -> None:
        self._service = service
        self._tls = tls
        self._slack = slack
        self._known: dict[str, ReplicaConnection] = {}
        self._current = [self._find(address) for address in addresses]

    async def update(self, addresses: Collection[str]) -> None:
        """New calls go to these. Calls in progress elsewhere go on."""
        self._current = [self._find(address) for address in addresses]
        for address, replica in list(self._known.items()):
            if address not in addresses and not replica.open_calls:
                await self._known.pop(address).channel.close()

    def in_order(self, affinity: bytes) -> list[ReplicaConnection]:
        """Rendezvous hashing: every caller agrees, and a lost replica moves only its own keys."""
        busy = min((replica.open_calls for replica in self._current), default=0) + self._slack

        def rank(replica: ReplicaConnection) -> tuple[int, bytes]:
            excess = max(replica.open_calls - busy, 0)
            return excess, hashlib.blake2b(replica.address.encode() + affinity).digest()

        return sorted(self._current, key=rank)

    async def call(
        self,
        attempt: Callable[[ReplicaConnection], Awaitable[Result]],
        affinity: bytes,
        patience_s: float,
        *,
        wait_for_room: bool = False,
    ) -> Result:
        """Makes `attempt` on each replica in turn, over and over for up to `patience_s`."""
        deadline = time.monotonic() + patience_s
        while True:
            cause: OnlevelError | str = "none is running"
            full = None
            for replica in self.in_order(affinity):
                # The list may have changed during the attempt before.
                if replica not in self._current:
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

    def _find(self, address: str) -> ReplicaConnection:
        if address not in self._known:
            self._known[address] = ReplicaConnection(
                address, open_async_channel(address, self._tls)
            )
        return self._known[address]
