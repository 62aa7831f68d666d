"""cefrpy's table of levels, read directly because its own search is ten times slower."""

from array import array
from bisect import bisect_left
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

# The file has a count, that many offsets, and a sorted table for each length of word. A row is the
# word, its part of speech, and its level in fiftieths above A1.
_FILE = Path(str(distribution("cefrpy").locate_file("cefrpy/data.bin"))).read_bytes()
_OFFSETS = array("I", _FILE[1 : 1 + 4 * _FILE[0]])
_ROWS = 1 + 4 * len(_OFFSETS)
_PROPER_NOUN = 10
_STEPS_A_LEVEL = 50


class Use(NamedTuple):
    """A word as one part of speech."""

    rank: int
    is_listed: bool
    """False if the level is cefrpy's own guess from frequency, which it gives as a fraction."""
    is_name: bool


def uses(word: str) -> list[Use]:
    key, size = word.encode(errors="replace"), len(word)
    if not 0 < size < len(_OFFSETS) or len(key) != size:
        return []
    rows = range(_ROWS + _OFFSETS[size - 1], _ROWS + _OFFSETS[size], size + 2)
    found = []
    for row in rows[bisect_left(rows, key, key=lambda at: _FILE[at : at + size]) :]:
        if not _FILE.startswith(key, row):
            break
        rank, fraction = divmod(_FILE[row + size + 1], _STEPS_A_LEVEL)
        found.append(Use(rank, not fraction, _FILE[row + size] == _PROPER_NOUN))
    return found
