"""The properties of a word that do not depend on any text or learner."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import lru_cache

from onlevel_meter.levels import Level

OFF_THE_SCALE = 6
"""The rank of a word that has no level. It is higher than any level's rank."""


class Kind(Enum):
    CONTENT = auto()
    LOANWORD = auto()
    """A common katakana loanword, which learners can sound out without having studied it."""
    GRAMMAR = auto()
    """Function words and numbers, which personal word lists usually leave out."""
    NAME = auto()
    GUESSED_NAME = auto()
    """A word taken as a name on weak evidence, such as its capital letter.

    At the end of an unfinished text, it may instead be the start of a hard word.
    """
    UNRECOGNISED = auto()
    """A misspelling, or a word of another language. It is always missed, and has no level."""


_VOCABULARY = (Kind.CONTENT, Kind.LOANWORD, Kind.UNRECOGNISED)
_NAMES = (Kind.NAME, Kind.GUESSED_NAME)


@dataclass(slots=True, eq=False)
class Lexeme:
    lemma: str
    level: Level | None
    kind: Kind = Kind.CONTENT
    keys: tuple[str, ...] = ()
    """The forms to look up in a personal word list, most specific first: meeting, meet."""
    zipf: float = 0.0
    """Zipf frequency: log10 of the uses per billion words."""
    reading: str = ""
    """The reading of its dictionary form."""
    furigana: str = ""
    """The reading of the form that stands in the text."""
    gloss: str = ""
    takes_suru: bool = False
    """Whether it is a Japanese noun that forms a verb with する, as 勉強 does."""
    is_noun: bool = False
    """For English, whether the word can be a noun at all, since no part-of-speech tagger is run."""
    is_adjective: bool = False
    """Likewise, and for English only."""
    is_vocabulary: bool = False
    """Whether a list that replaces the level must hold it: see `Learner.replaces_level`."""
    construction: str = ""
    """The name of the construction that gives the word its level, as 〜てみる does to みる."""
    rank: int = field(init=False)
    """The rank of its level: 0 for a name, and `OFF_THE_SCALE` for any other word without one."""

    def __post_init__(self) -> None:
        self.keys = self.keys or (self.lemma,)
        self.is_vocabulary |= self.kind in _VOCABULARY
        if self.kind in _NAMES:
            self.rank = 0
        else:
            self.rank = self.level.rank if self.level else OFF_THE_SCALE


Token = tuple[int, int, Lexeme]
"""A word in a text: start, end, lexeme."""

Pattern = tuple[int, int, str, Level]
"""A grammar construction in a text: start, end, name, level."""


def merged(tokens: list[Token], word: Lexeme) -> Token:
    """One token for `word` in place of adjacent tokens."""
    furigana = "".join([part.furigana for _, _, part in tokens])
    return tokens[0][0], tokens[-1][1], _with_furigana(word, furigana) if furigana else word


@lru_cache(20_000)
def _with_furigana(word: Lexeme, furigana: str) -> Lexeme:
    return replace(word, furigana=furigana)
