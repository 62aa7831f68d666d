"""One number for how hard a text is, from its words, its grammar and its sentence length."""

from math import log, sqrt
from operator import mul

from onlevel_meter.levels import Language
from onlevel_meter.lexeme import Pattern, Token

# The weights of: 1, sentence length, word levels and grammar levels in a sentence, and a word's
# mean level and frequency. English is a least-squares fit to CEFR-SP's training split. Japanese is
# not fitted: jpWaC's labels come from word lists, and would weigh length far less than people do.
_WEIGHTS = {
    Language.ENGLISH: (1.33, 0.65, 0.17, 0.04, 0.56, -0.265),
    Language.JAPANESE: (0.0, 1.2, 0.35, 0.15, 0.15, -0.15),
}


def difficulty(
    language: Language, tokens: list[Token], patterns: list[Pattern], sentences: int
) -> float:
    """Built of rates, so that a text is as hard as two copies of it."""
    if not tokens:
        return 0.0
    ranks, zipf, letters = 0, 0.0, 0
    for start, end, word in tokens:
        ranks += word.rank
        zipf += word.zipf
        letters += end - start
    grammar = sum([level.rank for _, _, _, level in patterns])
    features = (
        1.0,
        log(letters / sentences),
        sqrt(ranks / sentences),
        sqrt(grammar / sentences),
        ranks / len(tokens),
        zipf / len(tokens),
    )
    return float(sum(map(mul, _WEIGHTS[language], features)))
