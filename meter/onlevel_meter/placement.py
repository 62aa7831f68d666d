"""What level a text is at."""

from onlevel_meter.learner import Learner
from onlevel_meter.levels import Language, Level
from onlevel_meter.meter import Meter


def level_of(meter: Meter, text: str) -> Level:
    easiest = language_of(text).levels[0]
    return meter.score(text, Learner(easiest)).vocabulary_level or easiest


def language_of(text: str) -> Language:
    """Japanese if the text has more words' worth of Japanese script than of Latin letters."""
    japanese = sum("ぁ" <= character <= "鿿" for character in text)
    latin = sum(character.isascii() and character.isalpha() for character in text)
    return Language.JAPANESE if japanese * 3 > latin else Language.ENGLISH
