"""A word as the meter knows it, apart from any text or learner."""

from dataclasses import dataclass, field
from enum import Enum, auto

from onlevel_meter.levels import Level

OFF_THE_SCALE = 6
"""The rank of a word that no level includes."""


class Kind(Enum):
    CONTENT = auto()
    LOANWORD = auto()
    """A common one, which learners sound out and understand without having studied it."""
    GRAMMAR = auto()
    """Particles, articles, numbers and the like, which personal word lists leave out."""
    NAME = auto()
    GUESSED_NAME = auto()
    """A name only for want of a better reading: while unfinished, it may become a hard word."""


@dataclass(slots=True, eq=False)
class Lexeme:
    lemma: str
    level: Level | None
    kind: Kind = Kind.CONTENT
    keys: tuple[str, ...] = ()
    """What a personal vocabulary may list it under, most specific first: meeting, meet."""
    zipf: float = 0.0
    """Frequency: log10 of the uses in a billion words."""
    reading: str = ""
    gloss: str = ""
    takes_suru: bool = False
    """A Japanese noun that する makes a verb."""
    is_noun: bool = False
    """In English, whether it can be one: its place in the sentence is not looked at."""
    rank: int = field(init=False)
    """The rank of the easiest level that knows it."""

    def __post_init__(self) -> None:
        self.keys = self.keys or (self.lemma,)
        if self.kind in (Kind.NAME, Kind.GUESSED_NAME):
            self.rank = 0
        else:
            self.rank = self.level.rank if self.level else OFF_THE_SCALE


Token = tuple[int, int, Lexeme]
"""A word in a text: start, end, lexeme."""

Pattern = tuple[int, int, str, Level]
"""A grammar construction in a text: start, end, name, level."""
