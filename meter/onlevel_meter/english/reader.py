"""Finds the words of an English text."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from onlevel_meter.completions import Completion, Spellings
from onlevel_meter.english.grammar import EnglishGrammar
from onlevel_meter.english.lexicon import EnglishLexicon
from onlevel_meter.english.wordnet import WordNet
from onlevel_meter.lexeme import Lexeme, Pattern, Token
from onlevel_meter.report import Word

# Match lengths are bounded because words become cache keys, and the caches must stay small.
_WORD = re.compile(
    r"""
      \d[\d.,:]{0,40}(?<=\d) (?:(?:st|nd|rd|th|s|am|pm|[kcm]?[mg])\b)?
    | (?:[A-Za-z]\.){2,4} | (?:[Ee]-mail|[Tt]-shirt)s?\b
    | [^\W\d_]{1,45}+ (?:[\u0300-\u036f][^\W\d_]{0,20}+){0,4} (?:'[^\W\d_]{1,20}+){0,2}
    """,
    re.VERBOSE,
)
# Word lists put these before a headword, as in "to run" and "an apple".
_CITATION_MARKERS = ("to", "a", "the")
_COMPLETIONS = 24


class EnglishReader:
    def __init__(self) -> None:
        self._lexicon = EnglishLexicon()
        self._grammar = EnglishGrammar(self._lexicon)
        self._completions = lru_cache(20_000)(self._find_completions)

    def read(self, text: str) -> tuple[list[Token], list[Pattern]]:
        text = text.replace("’", "'")
        tokens = self._tokens(text)
        return tokens, self._grammar.find(text, tokens)

    def _tokens(self, text: str) -> list[Token]:
        lookup = self._lexicon.lookup
        return [(word.start(), word.end(), lookup(word[0])) for word in _WORD.finditer(text)]

    def entry(self, text: str) -> list[Lexeme]:
        words = [lexeme for _, _, lexeme in self._tokens(text.replace("’", "'").lower())]
        is_cited = len(words) > 1 and words[0].lemma in _CITATION_MARKERS
        return words[1:] if is_cited else words

    def spellings(self, entry: str, last: Lexeme) -> Iterable[str]:
        if " " in entry:
            return [entry.lower()]
        return [last.lemma.lower(), *self._lexicon.inflections.get(last.lemma, ())]

    def completions(self, fragment: str) -> Sequence[Completion]:
        return () if " " in fragment else self._completions(fragment.replace("’", "'"))

    def _find_completions(self, fragment: str) -> list[Completion]:
        lower = fragment.lower()
        found = []
        for word in self._spellings.likeliest(lower, _COMPLETIONS):
            if len(word) == 1:  # A single letter is seldom meant as a whole word.
                continue
            share, rest = self._spellings.weights[word], word[len(lower) :]
            # An LLM's tokenizer has a single token for each common word, up to any apostrophe. A
            # model that wrote " inform" therefore nearly always meant that word, however common
            # "information" is, so longer completions get a much smaller weight.
            weight = share if rest[:1] in ("", "'") else 1e-4 * share**0.5
            found.append((self._lexicon.lookup(fragment + rest), weight))
        return found

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(self._lexicon.frequencies.commoner_than(2.0))

    def define(self, word: Word, text: str, context: frozenset[str]) -> str:
        written = text[word.start : word.end].replace("’", "'")
        before = text[max(word.start - 10, 0) : word.start]
        return self._wordnet.define(self._lexicon.lookup(written), written, before, context)

    @cached_property
    def _wordnet(self) -> WordNet:
        return WordNet(self.entry)

    def listed(self) -> Iterable[Lexeme]:
        common = self._lexicon.frequencies.commoner_than(2.5)
        return (self._lexicon.lookup(word) for word in common if word in self._lexicon.inflections)
