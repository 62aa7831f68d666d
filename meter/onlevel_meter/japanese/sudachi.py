"""A thread-safe wrapper around the Sudachi tokenizer that accepts text of any length."""

import re
import threading
from collections.abc import Iterator

from sudachipy import Dictionary, Morpheme, MorphemeList, SplitMode
from sudachipy.errors import SudachiError

from onlevel.errors import FailedPrecondition
from onlevel_meter.japanese.script import hiragana

# Sudachi rejects input over 49,149 bytes, before or after normalising it. Normalising can expand
# one character (ﷺ) to 33 bytes, so text is cut into pieces of at most 1,400 characters, at
# punctuation where possible.
_PIECE = re.compile(r".{1,1400}\Z|.{0,1399}[。！？\n]|.{0,1399}[、 ]|.{1400}", re.DOTALL)
# These replace Sudachi's formal or slang readings, such as わたくし, にっぽん and ゆう.
_EVERYDAY_READINGS = {
    "私": "わたし",
    "明日": "あした",
    "日本": "にほん",
    "日本人": "にほんじん",
    "言う": "いう",
    "一昨日": "おととい",
    "一昨年": "おととし",
    "不味い": "まずい",
}


class Sudachi(threading.local):
    """Gives each thread its own tokenizer, because Sudachi's cannot be shared between threads."""

    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary = dictionary
        self._tokenizer = dictionary.tokenizer(SplitMode.C)

    def tokenize(self, text: str) -> Iterator[tuple[int, MorphemeList]]:
        """The morphemes of each piece of the text, with the offset of that piece."""
        for piece in _PIECE.finditer(text):
            yield piece.start(), self._tokenizer.tokenize(piece[0])

    def morphemes(self, text: str) -> list[Morpheme]:
        return [morpheme for _, piece in self.tokenize(text) for morpheme in piece]

    def entries(self, spelling: str) -> list[Morpheme]:
        """All dictionary entries with this spelling, regardless of context."""
        return list(self._dictionary.lookup(spelling))


def furigana(morpheme: Morpheme) -> str:
    return _EVERYDAY_READINGS.get(morpheme.surface()) or hiragana(morpheme.reading_form())


def open_dictionary(edition: str) -> Dictionary:
    try:
        return Dictionary(dict=edition)
    except (ModuleNotFoundError, SudachiError):
        raise FailedPrecondition(
            f"the Sudachi dictionary {edition!r} is not installed: "
            "use 'core', or for 'full' install onlevel[full-dictionary]"
        ) from None
