"""Keeps finished streams' KV caches, so that a conversation's next turn is not computed again."""

from collections import Counter, deque
from collections.abc import Iterable
from typing import Generic, Protocol, TypeVar

from onlevel_runtime.prefixes import shared_length

# For eviction, prompts are grouped by this many leading tokens. One group is, for example, all
# conversations with the tutor prompt of one level.
OPENING_TOKENS = 32


class HasTokens(Protocol):
    token_ids: list[int]


class Cached(HasTokens, Protocol):
    @property
    def nbytes(self) -> int: ...


Entry = TypeVar("Entry", bound=Cached)
Sequence = TypeVar("Sequence", bound=HasTokens)


def longest_prefix(
    entries: Iterable[Sequence], token_ids: list[int]
) -> tuple[Sequence | None, int]:
    """The entry that shares the most first tokens with `token_ids`, and how many it shares."""
    shares = ((entry, shared_length(entry.token_ids, token_ids)) for entry in entries)
    return max(shares, key=lambda share: share[1], default=(None, 0))


class PrefixCache(Generic[Entry]):
    def __init__(self, max_mib: int) -> None:
        self.entries = deque[Entry]()
        """The newest comes first."""
        self._max_bytes = max_mib << 20

    def add(self, entry: Entry) -> None:
        # An entry that the new one continues, such as the conversation's last turn, is redundant.
        tokens = entry.token_ids
        others = (old for old in self.entries if old.token_ids != tokens[: len(old.token_ids)])
        self.entries = deque([entry, *others])
        while sum(kept.nbytes for kept in self.entries) > self._max_bytes:
            # Evict the oldest entry whose group has another, or else the oldest of all, so that a
            # burst of similar prompts does not evict every other group.
            kinds = Counter(map(_opening, self.entries))
            spare = (kept for kept in reversed(self.entries) if kinds[_opening(kept)] > 1)
            self.entries.remove(next(spare, self.entries[-1]))


def _opening(entry: Cached) -> tuple[int, ...]:
    return tuple(entry.token_ids[:OPENING_TOKENS])
