"""A text with substitutions made in it, whose spans can be traced back to the original."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any, TypeVar, cast

Span = TypeVar("Span", bound=tuple[Any, ...])
"""A token or a pattern: a tuple that begins with its start and end."""

Edit = tuple[int, int, str]
"""Start, end, and what to put in that span's place."""


class Edited:
    __slots__ = ("_edits", "_starts", "text")

    def __init__(self, original: str, edits: Iterable[Edit]) -> None:
        """The edits must be in order, and not overlap."""
        self._starts: list[int] = []
        """Where each edit that changed the length starts in the new text."""
        self._edits: list[tuple[int, int, int]] = []
        """For each of them, its end in the new text, and its start and end in the original."""
        pieces: list[str] = []
        done = growth = 0
        for start, end, new in edits:
            pieces += original[done:start], new
            done = end
            if len(new) != end - start:
                self._starts.append(start + growth)
                self._edits.append((start + growth + len(new), start, end))
                growth += len(new) - (end - start)
        self.text = "".join([*pieces, original[done:]]) if pieces else original

    def traced(self, spans: list[Span]) -> list[Span]:
        """The spans of the new text, as spans of the original."""
        if not self._edits:
            return spans
        return [
            _moved(span, span[0] + by, span[1] + by) for by, run in self.runs(spans) for span in run
        ]

    def runs(self, spans: list[Span], offset: int = 0) -> list[tuple[int, list[Span]]]:
        """Splits spans that count from `offset` into runs, each with its offset in the original."""
        if not self._edits:
            return [(offset, spans)]
        runs, first = [], 0
        while first < len(spans):
            span = spans[first]
            start, end = self._original(offset + span[0], bisect_right), offset + span[1]
            after = bisect_left(self._starts, end)
            if after and self._edits[after - 1][0] > offset + span[0]:
                runs.append((0, [_moved(span, start, self._original(end, bisect_left))]))
                first += 1
                continue
            limit = self._starts[after] - offset if after < len(self._starts) else len(self.text)
            last = bisect_right(spans, limit, first + 1, key=itemgetter(1))
            runs.append((start - span[0], spans[first:last]))
            first = last
        return runs

    def _original(self, at: int, bisect: Callable[[list[int], int], int]) -> int:
        # What was deleted at a span's edge stays outside it, so starts and ends bisect differently.
        index = bisect(self._starts, at) - 1
        if index < 0:
            return at
        new_end, start, end = self._edits[index]
        return end + at - new_end if at >= new_end else min(start + at - self._starts[index], end)


def _moved(span: Span, start: int, end: int) -> Span:
    return cast(Span, (start, end, *span[2:]))
