"""What level a text is at."""

from onlevel_meter.learner import Learner
from onlevel_meter.levels import Language, Level
from onlevel_meter.meter import Meter
from onlevel_meter.report import Report


def level_of(meter: Meter, text: str) -> Level:
    language = language_of(text)
    return vocabulary_level(meter.score(text, Learner(language.levels[0])), language)


def language_of(text: str) -> Language:
    """Japanese if the text has more words' worth of Japanese script than of Latin letters."""
    japanese = sum("ぁ" <= character <= "鿿" for character in text)
    latin = sum(character.isascii() and character.isalpha() for character in text)
    return Language.JAPANESE if japanese * 3 > latin else Language.ENGLISH


def vocabulary_level(report: Report, language: Language) -> Level:
    return report.vocabulary_level or language.levels[0]


def difficulty_level(report: Report, language: Language) -> Level:
    return report.difficulty_level or language.levels[0]
