"""Tells the words of the language being learned from glosses in the same script."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from wordfreq import available_languages, read_cBpack

# The languages in Latin script that most learners of English write their glosses in.
_GLOSS_LANGUAGES = ("de", "es", "fr", "id", "it", "nl", "pl", "pt", "tr", "vi")
# wordfreq groups words by rarity, in hundredths of a power of ten.
_MUCH_RARER = 150  # About 30 times.
_COMMON = 450  # About 30 uses in a million words.


def is_english(word: str) -> bool:
    """Whether English texts use the word, and it is not plainly another language's, like "casa"."""
    return all(map(_english().get, _parts(word)))


def occurs_in_english(word: str) -> bool:
    """Whether English texts use the word at all, if only as a name or a foreign word."""
    return all(part in _english() for part in _parts(word))


def english_share(phrases: Iterable[str]) -> float:
    verdicts = list(map(is_english, phrases))
    return sum(verdicts) / max(len(verdicts), 1)


def is_chinese(word: str) -> bool:
    """Whether the word is far commoner in Chinese than in Japanese."""
    return word in _chinese()


def _parts(phrase: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", phrase.lower())


@cache
def _english() -> dict[str, bool]:
    """Maps each word seen in English texts to whether it is English."""
    rarities = dict(_rarities("en", "large"))
    verdicts = dict.fromkeys(rarities, True)
    for language in _GLOSS_LANGUAGES:
        for word, rarity in _rarities(language, "small"):
            # A common English word, such as "die" or "war", is English however common in German.
            if rarities.get(word, 0) > max(rarity + _MUCH_RARER, _COMMON):
                verdicts[word] = False
    return verdicts


@cache
def _chinese() -> frozenset[str]:
    japanese = dict(_rarities("ja", "large"))
    return frozenset(
        word
        for word, rarity in _rarities("zh", "small")
        # wordfreq splits some Japanese words, such as 一人, so a word that it lacks is taken as
        # Chinese only if it has a character that Shift JIS lacks too.
        if japanese.get(word, 0) > max(rarity + _MUCH_RARER, _COMMON)
        or b"?" in word.encode("cp932", "replace")
    )


def _rarities(language: str, size: str) -> Iterator[tuple[str, int]]:
    # wordfreq's usual look-ups would keep every language's table in memory for good.
    groups = read_cBpack(available_languages(size)[language])
    return ((word, rarity) for rarity, words in enumerate(groups) for word in words)
