"""Finds the common prefix of two token lists, or of two texts."""

from bisect import bisect_left
from collections.abc import Sequence


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """How many leading items the two have in common."""
    shortest = min(len(first), len(second))
    if first[:shortest] == second[:shortest]:
        return shortest
    return bisect_left(range(shortest), True, key=lambda at: first[: at + 1] != second[: at + 1])
