"""Sudachi, for any thread and any length of text."""

import re
import threading
from collections.abc import Iterator

from sudachipy import Dictionary, Morpheme, MorphemeList, SplitMode
from sudachipy.errors import SudachiError

from onlevel.errors import FailedPrecondition

# Sudachi refuses more than 49,149 bytes, also after normalising, which turns ﷺ into 33 of them.
_PIECE = re.compile(r".{1,1400}\Z|.{0,1399}[。！？\n]|.{0,1399}[、 ]|.{1400}", re.DOTALL)


class Sudachi(threading.local):
    """Each thread that touches this gets a tokenizer of its own."""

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
        """Everything that the spelling can be, whatever the context."""
        return list(self._dictionary.lookup(spelling))


def open_dictionary(edition: str) -> Dictionary:
    try:
        return Dictionary(dict=edition)
    except (ModuleNotFoundError, SudachiError):
        raise FailedPrecondition(
            f"the Sudachi dictionary {edition!r} is not installed: "
            "use 'core', or for 'full' install onlevel[full-dictionary]"
        ) from None
