"""One number for how hard a text is, from its words, its grammar and its sentence length."""

from dataclasses import dataclass
from math import log, sqrt
from operator import mul

from onlevel_meter.levels import Language
from onlevel_meter.lexeme import Pattern, Token

# These are the coefficients of a linear model, in the order of `features` in `Difficulty.value`.
# The English ones are a least-squares fit to CEFR-SP's training split. The Japanese ones are not
# fitted, because the labels of the jpWaC corpus come from word lists, so a fit would give sentence
# length far less weight than people do.
_WEIGHTS = {
    Language.ENGLISH: (1.33, 0.65, 0.17, 0.04, 0.56, -0.265),
    Language.JAPANESE: (0.0, 1.2, 0.35, 0.15, 0.15, -0.15),
}


@dataclass
class Difficulty:
    """Accumulates the totals from which a text's difficulty is computed.

    The score uses only averages per word or per sentence, so repeating a text does not change it.
    """

    language: Language
    sentences: int = 0
    words: int = 0
    letters: int = 0
    word_ranks: int = 0
    grammar_ranks: int = 0
    zipf: float = 0.0

    def add(self, tokens: list[Token], patterns: list[Pattern], sentences: int) -> None:
        ranks, zipf, letters = 0, 0.0, 0
        for start, end, word in tokens:
            ranks += word.rank
            zipf += word.zipf
            letters += end - start
        self.sentences += sentences
        self.words += len(tokens)
        self.letters += letters
        self.word_ranks += ranks
        self.grammar_ranks += sum([level.rank for _, _, _, level in patterns])
        self.zipf += zipf

    def value(self) -> float:
        if not self.words:
            return 0.0
        features = (
            1.0,
            log(self.letters / self.sentences),
            sqrt(self.word_ranks / self.sentences),
            sqrt(self.grammar_ranks / self.sentences),
            self.word_ranks / self.words,
            self.zipf / self.words,
        )
        return float(sum(map(mul, _WEIGHTS[self.language], features)))
