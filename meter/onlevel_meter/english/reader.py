"""Finds the words of an English text."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from onlevel_meter.completions import Completion, Spellings
from onlevel_meter.english.grammar import EnglishGrammar
from onlevel_meter.english.lexicon import EnglishLexicon
from onlevel_meter.english.wordnet import WordNet
from onlevel_meter.lexeme import Kind, Lexeme, Pattern, Token
from onlevel_meter.markup import plain
from onlevel_meter.phrases import GAP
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
# Dictionaries put these where a phrase takes other words, as in "take sth into account".
_PLACEHOLDER = re.compile(
    r"""(?:\b(?:to\ do|doing|do)\ )?
        \b (?: sm?by? | sm?th | s\.(?:o|b|th)\b\.? | one(?='s)
             | (?<=[\ /]) (?:some(?:one|body|thing|where)|oneself) )
        (?:'s)? (?!\w)
      | [~～…] | \.\.\.""",
    re.VERBOSE | re.IGNORECASE,
)
_TITLE = re.compile(
    r"""(?=[A-U]) \b (?:(?:M[rsx]|Mrs|Dr|Prof)\.? | Miss | Professor | Doctor | Sir | Aunt | Uncle)
        ((?:\ [A-Z][\w'-]*+){1,3})""",
    re.VERBOSE,
)
_COMPLETIONS = 24


class EnglishReader:
    def __init__(self) -> None:
        self._lexicon = EnglishLexicon()
        self._grammar = EnglishGrammar(self._lexicon)
        self._completions = lru_cache(20_000)(self._find_completions)

    def read(self, text: str) -> tuple[list[Token], list[Pattern]]:
        tokens = self._tokens(text)
        if title := _TITLE.search(text):
            _mark_titled_names(text, title.start(), tokens)
        return tokens, self._grammar.find(text, tokens)

    def _tokens(self, text: str) -> list[Token]:
        lookup = self._lexicon.lookup
        return [(word.start(), word.end(), lookup(word[0])) for word in _WORD.finditer(text)]

    def entry(self, text: str) -> list[Lexeme]:
        return [word for word in self._parts(text.lower()) if word is not GAP]

    def forms(self, entry: str) -> list[list[Lexeme]]:
        forms = [self._parts(entry.lower())]
        # With capitals, some of its words may be names: ID, X-ray, New York.
        cases = {entry, entry.title(), entry.upper()} if forms[0][1:] else {entry}
        forms += map(self._parts, sorted(cases - {entry.lower()}))
        distinct = {tuple(word.lemma for word in parts): parts for parts in forms if parts}
        return list(distinct.values())

    def _parts(self, entry: str) -> list[Lexeme]:
        pieces = [words for words in map(self._words, _PLACEHOLDER.split(entry)) if words]
        # In "or something", the placeholder is the phrase's own word.
        is_all_grammar = all(word.kind is Kind.GRAMMAR for words in pieces for word in words)
        if is_all_grammar and "some" in entry.lower():
            pieces = [self._words(entry)]
        parts = [part for words in pieces for part in (GAP, *words)][1:]
        # Word lists cite words as "to run", "an apple" and "be fond of".
        if parts[1:] and parts[0].lemma in ("to", "a", "the") and parts[1] is not GAP:
            del parts[0]
        if parts[1:] and parts[0].lemma == "be" and parts[1].is_adjective:
            del parts[0]
        return parts

    def _words(self, text: str) -> list[Lexeme]:
        return [word for _, _, word in self._tokens(text)]

    def spellings(self, entry: str, last: Lexeme) -> Iterable[str]:
        if " " in entry:
            return [_PLACEHOLDER.split(entry.lower())[0].strip() or entry.lower()]
        return [last.lemma.lower(), *self._lexicon.inflections.get(last.lemma, ())]

    def completions(self, fragment: str) -> Sequence[Completion]:
        return () if " " in fragment else self._completions(fragment)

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
        written = plain(text[word.start : word.end]).text
        before = text[max(word.start - 10, 0) : word.start]
        return self._wordnet.define(self._lexicon.lookup(written), written, before, context)

    @cached_property
    def _wordnet(self) -> WordNet:
        return WordNet(lambda text: self._words(text.lower()))

    def listed(self) -> Iterable[Lexeme]:
        common = self._lexicon.frequencies.commoner_than(2.5)
        return (self._lexicon.lookup(word) for word in common if word in self._lexicon.inflections)


def _mark_titled_names(text: str, start: int, tokens: list[Token]) -> None:
    """Makes names of the capitalised words after a title, as in Mr Baker, in place."""
    for title in _TITLE.finditer(text, start):
        first, last = (bisect_left(tokens, (edge,)) for edge in title.span(1))
        for index, (start, end, word) in enumerate(tokens[first:last], first):
            if word.kind is Kind.GRAMMAR and word.lemma not in ("may", "will"):
                break
            name = text[start:end].removesuffix("'s")
            tokens[index] = start, end, Lexeme(name, None, Kind.NAME, zipf=4.5, is_noun=True)
