"""How hard a text is, from its words, its grammar and its sentence length."""

from bisect import bisect
from itertools import accumulate
from math import log, sqrt
from operator import mul

from onlevel_meter.levels import Language, Level
from onlevel_meter.lexeme import OFF_THE_SCALE, Kind, Pattern, Token

COVERAGE = 0.95

# `onlevel eval meter --fit` prints these two tables. The weights are in the order of `features`,
# and each cut is the difficulty at which the next level begins.
_WEIGHTS = {
    Language.ENGLISH: (1.133, 0.608, 0.176, 0.044, 0.583, -0.207),
    Language.JAPANESE: (1.972, 0.608, 0.644, 0.044, 0.0, -0.385),
}
_CUTS = {
    Language.ENGLISH: (2.154, 2.77, 3.514, 4.229, 5.1),
    Language.JAPANESE: (1.688, 2.545, 3.147, 3.75),
}


class Difficulty:
    """Accumulates the totals from which a text's difficulty is computed.

    It uses only averages per word or per sentence, so repeating a text does not change it.
    Misspellings and words of other languages are left out.
    """

    def __init__(self, language: Language) -> None:
        self._language = language
        self._sentences = self._letters = self._word_ranks = self._grammar_ranks = 0
        self._zipf = 0.0
        self._known_from = [0] * (OFF_THE_SCALE + 1)
        """For each rank, the number of words that a reader first understands at that rank."""

    def add(self, tokens: list[Token], patterns: list[Pattern], sentences: int) -> None:
        ranks, zipf, letters, known_from = 0, 0.0, 0, self._known_from
        unrecognised, loanword = Kind.UNRECOGNISED, Kind.LOANWORD
        for start, end, word in tokens:
            if word.kind is not unrecognised:
                ranks += word.rank
                zipf += word.zipf
                letters += end - start
                known_from[0 if word.kind is loanword else word.rank] += 1
        self._sentences += sentences
        self._letters += letters
        self._word_ranks += ranks
        self._grammar_ranks += sum([level.rank for _, _, _, level in patterns])
        self._zipf += zipf

    def features(self) -> tuple[float, ...]:
        """The inputs of the linear model, or none if the text has no words."""
        if not (words := sum(self._known_from)):
            return ()
        return (
            1.0,
            log(self._letters / self._sentences),
            sqrt(self._word_ranks / self._sentences),
            sqrt(self._grammar_ranks / self._sentences),
            self._word_ranks / words,
            self._zipf / words,
        )

    def value(self) -> float:
        return float(sum(map(mul, _WEIGHTS[self._language], self.features())))

    def level(self, value: float) -> Level:
        """The level that a difficulty stands for."""
        return self._language.levels[bisect(_CUTS[self._language], value)]

    def vocabulary_level(self) -> Level:
        """The easiest level at which a reader understands 95% of the words, or else the hardest."""
        needed = COVERAGE * sum(self._known_from)
        for level, known in zip(self._language.levels, accumulate(self._known_from), strict=False):
            if known >= needed:
                return level
        return self._language.levels[-1]
