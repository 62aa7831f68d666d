"""Tells a word's other spellings (flavour, flavor) from its misspellings (flaver)."""

import re
import unicodedata
from functools import lru_cache
from string import ascii_lowercase

from onlevel_meter.english import cefr_list
from onlevel_meter.english.wordnet import synsets
from onlevel_meter.frequency import Frequencies

# The ways in which British and American spellings differ. They also turn four into for, so two
# spellings count as one word only if WordNet gives them a meaning in common.
_DIFFERENCES = """ou/o ou/u re/er is/iz ys/yz se/ce gue/g ae/e oe/e ll/l mme/m ough/ow ough/o gh/g
    ph/f sc/sk sy/zy ey/ay y/i py/pa que/ck que/k ium/um gem/gm aero/air oeuvre/euver ellery/elry
    ette/et ught/ft tefa/tifa mum/mom ths/th gaol/jail cu/ku sat/zat"""
_SWAPS = [tuple(pair.split("/")[::step]) for pair in _DIFFERENCES.split() for step in (1, -1)]
_ISE = re.compile(r"(?<=\w{3}[iy])s(?=(?:e|ed|es|ers?|ing|ations?|ational|able)$)")
_LETTERS = ascii_lowercase + "'"
_ACCENTS = re.compile("[\u0300-\u036f]")
# What the dictionaries lack may be a new word such as selfie, or a technical one such as monopole.
# A short one must have this Zipf frequency, since almost any few letters are written somewhere.
_SHORT_WORD_ZIPF = 2.8
_SHORT_WORD_LETTERS = 6
# But it is a slip, such as "thier", if one keystroke makes it a word that is this much commoner.
_SLIP_MARGIN = 1.2
_COMMONEST_TYPO_ZIPF = 3.3


class Spelling:
    def __init__(self, frequencies: Frequencies) -> None:
        self._frequencies = frequencies
        self.is_word = lru_cache(100_000)(self._is_word)
        self._zipf = frequencies.zipf
        self.variants = lru_cache(100_000)(self._variants)

    def usual_form(self, word: str) -> str:
        """The word without its accents, and with -ize for -ise, if it is often written so."""
        if not word.isascii():
            word = unicodedata.normalize("NFC", word)
            bare = _ACCENTS.sub("", unicodedata.normalize("NFD", word))
            word = bare if self._zipf(word) and self._zipf(bare) else word
        # WordNet lacks many of these, and the inflection table lacks their British inflections.
        american = _ISE.sub("z", word)
        return american if self._zipf(american) > max(self._zipf(word) - 0.3, 0) else word

    def _variants(self, headword: str) -> tuple[str, ...]:
        """The headword's spellings, commonest first."""
        if not self._zipf(headword):
            return (headword,)
        swapped = {
            headword[:at] + new + headword[at + len(old) :]
            for old, new in _SWAPS
            if old in headword
            for at in (headword.find(old), headword.rfind(old))
        }
        others = [
            each for each in swapped if self._zipf(each) and _meanings(each) & _meanings(headword)
        ]
        return tuple(sorted([headword, *others], key=lambda each: (-self._zipf(each), each)))

    def _is_word(self, word: str) -> bool:
        if _meanings(word):
            return True
        if not (zipf := self._zipf(word)):
            return False
        is_rare_and_short = len(word) <= _SHORT_WORD_LETTERS and zipf < _SHORT_WORD_ZIPF
        # Being in cefrpy is not enough by itself, since it has common slips such as "thier" too.
        if is_rare_and_short and not cefr_list.uses(word):
            return False
        slips = _slips(word)
        if zipf > _COMMONEST_TYPO_ZIPF:
            # Only the apostrophe of "dont" and the space of "alot" are left out so often.
            slips = [each for each in slips if "'" in each or "a" + each == word]
        return self._frequencies.highest_zipf(slips) < zipf + _SLIP_MARGIN


def _meanings(word: str) -> set[tuple[str, str]]:
    return synsets(word) or synsets(word.removesuffix("s"))


def _slips(word: str) -> list[str]:
    """Each spelling with one letter left out, swapped with the next, added or changed."""
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    slips = [head + tail[1:] for head, tail in cuts]
    slips += [head + tail[1:2] + tail[:1] + tail[2:] for head, tail in cuts]
    cuts += [(head, tail[1:]) for head, tail in cuts]
    return slips + [head + letter + tail for head, tail in cuts for letter in _LETTERS]
