"""What the meter finds in a text. Offsets count code points."""

from dataclasses import dataclass
from typing import NamedTuple

from onlevel_meter.levels import Level


class Word(NamedTuple):
    start: int
    end: int
    lemma: str
    level: Level | None
    """None for a word that has no level, such as a name or a word in another script."""
    missed: bool
    reading: str
    """The reading of its dictionary form: くる for 来ます."""
    gloss: str
    furigana: str = ""
    """The reading of the span as it is written: き for the 来 of 来ます."""


class Construction(NamedTuple):
    start: int
    end: int
    name: str
    level: Level
    missed: bool


@dataclass(frozen=True)
class Report:
    words: list[Word]
    grammar: list[Construction]
    tmr: float
    """Token miss rate: the share of the words that are missed."""
    difficulty: float
    """Higher for a harder text. It does not depend on the learner."""
    vocabulary_level: Level | None = None
    """The easiest level at which a reader knows 95% of the words."""
    difficulty_level: Level | None = None
    """The level that `difficulty` stands for."""
