"""How common a word is, from wordfreq's tables."""

from collections.abc import Iterable
from itertools import takewhile
from math import log10

from wordfreq import get_frequency_dict, get_frequency_list

from onlevel_meter.levels import Language


class Frequencies:
    def __init__(self, language: Language) -> None:
        # wordfreq's own look-ups tokenize first, which is slow and for Japanese needs MeCab.
        self._shares: dict[str, float] = get_frequency_dict(language.value)
        # wordfreq also caches the same words as lists. Dropping them saves every full garbage
        # collection from traversing them.
        get_frequency_list.cache_clear()

    def zipf(self, word: str) -> float:
        """The Zipf frequency: log10 of uses per billion words, from 0 (unseen) to about 7."""
        return log10(self._shares.get(word, 1e-9)) + 9

    def highest_zipf(self, words: Iterable[str]) -> float:
        return max(map(self.zipf, self._shares.keys() & words), default=0.0)

    def commoner_than(self, zipf: float) -> dict[str, float]:
        """The words above this Zipf frequency, with their relative frequencies, commonest first."""
        least = 10 ** (zipf - 9)
        return dict(takewhile(lambda item: item[1] > least, self._shares.items()))


def rank_by_frequency(zipf: float, floors: tuple[float, ...]) -> int:
    """The rank of the easiest level whose minimum Zipf frequency the word reaches.

    `floors` holds the minimum for each level but the hardest, easiest level first.
    """
    return len([floor for floor in floors if zipf < floor])
