"""The words that a fragment may grow into."""

from bisect import bisect_left
from collections.abc import Mapping
from heapq import nlargest

from onlevel_meter.lexeme import Lexeme

Completion = tuple[Lexeme, float]
"""A word, and its weight: about how often a model that has written the fragment goes on to it."""


class Spellings:
    """Weighted spellings, searchable by how they begin."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        self.weights = weights
        self._sorted = sorted(weights)

    def likeliest(self, fragment: str, count: int) -> list[str]:
        first = bisect_left(self._sorted, fragment)
        last = bisect_left(self._sorted, fragment + "\U0010ffff", first)
        if first == last:
            return []
        return nlargest(count, self._sorted[first:last], key=self.weights.__getitem__)
