"""Finds the common prefix of two token lists."""

from bisect import bisect_left


def shared_length(first: list[int], second: list[int]) -> int:
    """How many leading tokens the two lists have in common."""
    shortest = min(len(first), len(second))
    if first[:shortest] == second[:shortest]:
        return shortest
    return bisect_left(range(shortest), True, key=lambda at: first[: at + 1] != second[: at + 1])
