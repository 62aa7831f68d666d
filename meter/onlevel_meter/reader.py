"""What the meter needs of a language."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Protocol

from onlevel_meter.completions import Completion
from onlevel_meter.lexeme import Lexeme, Pattern, Token
from onlevel_meter.report import Word


class Reader(Hashable, Protocol):
    def read(self, text: str) -> tuple[list[Token], list[Pattern]]:
        """The words and the grammar of a text that has no markup."""

    def entry(self, text: str) -> list[Lexeme]:
        """The words of a word-list entry, less those that only cite or inflect it: to, する."""

    def spellings(self, entry: str, last: Lexeme) -> Iterable[str]:
        """The ways to write and inflect an entry that ends in `last`, in lower case."""

    def completions(self, fragment: str) -> Sequence[Completion]:
        """The likeliest words that begin with the fragment."""

    def define(self, word: Word, text: str, context: frozenset[str]) -> str:
        """A dictionary's short meaning for a word of the text, near these lemmas, or nothing."""

    def listed(self) -> Iterable[Lexeme]:
        """The words whose level comes from a list."""
