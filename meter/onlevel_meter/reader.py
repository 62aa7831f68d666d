"""The interface that each language implements for the meter."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Protocol

from onlevel_meter.completions import Completion
from onlevel_meter.lexeme import Lexeme, Pattern, Token
from onlevel_meter.report import Word


class Reader(Hashable, Protocol):
    def read(self, text: str) -> tuple[list[Token], list[Pattern]]:
        """The words and the grammar of a text that has no markup."""

    def entry(self, text: str) -> list[Lexeme]:
        """The words of a word-list entry, without markers such as a leading "to" or final する."""

    def forms(self, entry: str) -> list[list[Lexeme]]:
        """Each row of words that a text may have for exactly this entry, likeliest first."""

    def spellings(self, entry: str, last: Lexeme) -> Iterable[str]:
        """The lower-case spellings and inflections of a word-list entry, whose word is `last`."""

    def completions(self, fragment: str) -> Sequence[Completion]:
        """The likeliest words that begin with the fragment."""

    def define(self, word: Word, text: str, context: frozenset[str]) -> str:
        """A short gloss for a word of the text, or "" if the dictionary has none.

        `context` holds the surrounding lemmas, for choosing among the word's senses.
        """

    def listed(self) -> Iterable[Lexeme]:
        """The words whose level comes from a list, commonest first."""
