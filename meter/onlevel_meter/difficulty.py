"""One number for how hard a text is, from its words, its grammar and its sentence length."""

from math import log, sqrt
from operator import mul

from onlevel_meter.levels import Language
from onlevel_meter.lexeme import Pattern, Token

_WEIGHTS = {
    Language.ENGLISH: (0, 1, 1, 1, 0, 0, 0),
    Language.JAPANESE: (0, 1, 1, 1, 0, 0, 0),
}


def difficulty(
    language: Language, tokens: list[Token], patterns: list[Pattern], sentences: int
) -> float:
    if not tokens:
        return 0.0
    return max(0.0, sum(map(mul, _WEIGHTS[language], features(tokens, patterns, sentences))))


def features(tokens: list[Token], patterns: list[Pattern], sentences: int) -> tuple[float, ...]:
    """Each is a rate, so that a text is as hard as two copies of it."""
    ranks = rarity = letters = 0.0
    for start, end, word in tokens:
        ranks += word.rank
        rarity += word.zipf
        letters += end - start
    grammar = sum(level.rank for *_, level in patterns)
    return (
        1.0,
        log(letters / sentences),
        sqrt(ranks / sentences),
        sqrt(grammar / sentences),
        ranks / len(tokens),
        rarity / len(tokens),
        letters / len(tokens),
    )
