"""What level a text is at."""

from collections import Counter

from onlevel_meter.learner import Learner
from onlevel_meter.levels import Language, Level
from onlevel_meter.meter import Meter
from onlevel_meter.report import Report

COVERAGE = 0.95


def level_of(meter: Meter, text: str) -> Level:
    language = language_of(text)
    return vocabulary_level(meter.score(text, Learner(language.levels[0])), language)


def language_of(text: str) -> Language:
    """Japanese if the text has more words' worth of Japanese script than of Latin letters."""
    japanese = sum("ぁ" <= character <= "鿿" for character in text)
    latin = sum(character.isascii() and character.isalpha() for character in text)
    return Language.JAPANESE if japanese * 3 > latin else Language.ENGLISH


def vocabulary_level(report: Report, language: Language) -> Level:
    """The easiest level at which a reader knows 95% of the words that have a level."""
    counts = Counter(word.level for word in report.words if word.level)
    known = 0
    for level in language.levels:
        known += counts[level]
        if known >= COVERAGE * counts.total():
            break
    return level


def difficulty_level(report: Report, language: Language) -> Level:
    """The level that `difficulty` stands for."""
    levels = language.levels
    return levels[min(max(round(report.difficulty) - 1, 0), len(levels) - 1)]
