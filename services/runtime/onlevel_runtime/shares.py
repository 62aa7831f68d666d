"""Divides a limited number of places among API keys, so that no key can lock the others out."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from onlevel.errors import ResourceExhausted
from onlevel_runtime.calls import current_call

# A key that was refused is taken to be waiting for this long.
WAITING_S = 10


class Shares:
    """Half of an equal share is kept for each key, and all of it for a key that is waiting.

    The other places go to whoever comes first.
    """

    def __init__(self, capacity: int, what: str, limits: Mapping[str, int | None]) -> None:
        """`limits` has every key's name, with the most places that it may hold, if there is one."""
        self._capacity = capacity
        self._what = what
        self._limits = limits
        self._places = Counter[str]()
        self._weights = Counter[str]()
        self._refused_at: dict[str, float] = {}

    @property
    def in_use(self) -> int:
        return self._places.total()

    @contextmanager
    def hold(self, weight: int = 1) -> Iterator[None]:
        """Takes a place for the current call. Against its key's share, it counts as `weight`."""
        key = current_call().key
        if (limit := self._limits.get(key)) and self._places[key] >= limit:
            raise ResourceExhausted(f"this key is at its limit of {limit} {self._what} at once")
        if self.in_use >= self._capacity:
            self._refused_at[key] = time.monotonic()
            raise ResourceExhausted(f"{self.in_use} {self._what} are in progress; try again soon")
        if not self._is_fair(key, weight):
            self._refused_at[key] = time.monotonic()
            raise ResourceExhausted(f"this key has its share of the {self._what}; try again soon")
        self._places[key] += 1
        self._weights[key] += weight
        try:
            yield
        finally:
            self._places[key] -= 1
            self._weights[key] -= weight

    def _is_fair(self, key: str, weight: int) -> bool:
        others = self._limits.keys() - {key}
        if not others or self._weights[key] < self._kept_for(key):
            return True
        unused = sum(max(self._kept_for(other) - self._weights[other], 0) for other in others)
        # With very many keys, a place for each would leave none for those that are in use.
        return self._weights.total() + weight + min(unused, self._capacity // 2) <= self._capacity

    def _kept_for(self, key: str) -> int:
        share = self._capacity // len(self._limits)
        is_waiting = time.monotonic() - self._refused_at.get(key, -math.inf) < WAITING_S
        return min(max(share if is_waiting else share // 2, 1), self._limits.get(key) or share or 1)
