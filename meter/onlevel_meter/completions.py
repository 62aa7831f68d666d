"""Prefix search for the words that an unfinished word could become."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from heapq import nlargest

from onlevel_meter.lexeme import Lexeme

Completion = tuple[Lexeme, float]
"""A word and its weight: the relative likelihood that a model completes the prefix to it."""


class Spellings:
    """Spellings with weights, searchable by prefix."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        self.weights = weights
        self._sorted = sorted(weights)

    @classmethod
    def shortest_first(cls, spellings: Iterable[str]) -> "Spellings":
        return cls({spelling: 1 / len(spelling) for spelling in spellings})

    def likeliest(self, fragment: str, count: int) -> list[str]:
        first = bisect_left(self._sorted, fragment)
        last = bisect_left(self._sorted, fragment + "\U0010ffff", first)
        if first == last:
            return []
        return nlargest(count, self._sorted[first:last], key=self.weights.__getitem__)
