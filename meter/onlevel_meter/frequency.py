"""How common a word is, from wordfreq's tables."""

from itertools import takewhile
from math import log10

from wordfreq import get_frequency_dict, get_frequency_list

from onlevel_meter.levels import Language


class Frequencies:
    def __init__(self, language: Language) -> None:
        # wordfreq's own look-ups tokenize first, which is slow and for Japanese needs MeCab.
        self._shares: dict[str, float] = get_frequency_dict(language.value)
        # It also keeps the same words as lists, which every full garbage collection would walk.
        get_frequency_list.cache_clear()

    def zipf(self, word: str) -> float:
        """log10 of the uses in a billion words: about 7 for "the", 0 for a word never seen."""
        return log10(self._shares.get(word, 1e-9)) + 9

    def commoner_than(self, zipf: float) -> dict[str, float]:
        """Those words with their shares of all text, commonest first."""
        least = 10 ** (zipf - 9)
        return dict(takewhile(lambda item: item[1] > least, self._shares.items()))


def rank_by_frequency(zipf: float, floors: tuple[float, ...]) -> int:
    """The rank of the easiest level whose floor the frequency reaches."""
    return sum(zipf < floor for floor in floors)
