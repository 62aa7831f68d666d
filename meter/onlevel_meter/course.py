"""An operator's own level lists, in place of the built-in levels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TypeAlias

from onlevel_meter.completions import Completion, Spellings
from onlevel_meter.entries import resolve_entry
from onlevel_meter.levels import Level
from onlevel_meter.lexeme import Kind, Lexeme, Pattern, Token
from onlevel_meter.phrases import GAP, Phrases
from onlevel_meter.reader import Reader
from onlevel_meter.report import Word
from onlevel_meter.vocabulary import PERSONAL_WORD_WEIGHT

LevelLists: TypeAlias = Mapping[Level, Mapping[str, str]]
"""Each level's words, with their meanings where the list has them."""


class CourseReader:
    """Reads as another reader does, and gives each word the level that the course teaches it at.

    A content word that is on no list is above every level that has a list. Function words, numbers
    and names, which most lists leave out, keep their built-in levels unless they are listed.
    """

    def __init__(self, reader: Reader, lists: LevelLists) -> None:
        self._reader = reader
        self._taught: dict[str, tuple[Level, str]] = {}
        self._phrases = Phrases()
        self._spelled: dict[str, Lexeme] = {}
        levels = sorted(lists, key=lambda level: level.rank)
        self._harder_levels = levels[-1].language.levels[levels[-1].rank + 1 :]
        for level in levels:
            self._teach(level, lists[level])
        self._meanings = {meaning for _, meaning in self._taught.values() if meaning}
        self._spellings = Spellings.shortest_first(self._spelled)
        self._in_course = lru_cache(200_000)(self._with_course_level)

    def _teach(self, level: Level, meanings: Mapping[str, str]) -> None:
        entries = {entry: resolve_entry(self._reader, entry, self._phrases) for entry in meanings}
        # A list made from a deck has each word's reading too. The かんじ of 漢字 teaches that
        # spelling, but not the 感じ that it may be taken for.
        readings = {
            word.reading
            for entry, words in entries.items()
            for word in words[:1]
            if word.reading != entry
        }
        for entry, words in entries.items():
            for word in words:
                is_reading = entry in readings and word.lemma != entry
                self._taught.setdefault(
                    entry if is_reading else word.keys[0], (level, meanings[entry])
                )
            if words and entry not in readings:
                spellings = self._reader.spellings(entry, words[0])
                self._spelled.update(dict.fromkeys(sorted(spellings), words[0]))

    def read(self, text: str) -> tuple[list[Token], list[Pattern]]:
        tokens, patterns = self._reader.read(text)
        joined = self._phrases.join(text, tokens)
        return [(start, end, self._in_course(word)) for start, end, word in joined], patterns

    def entry(self, text: str) -> list[Lexeme]:
        return list(map(self._in_course, self._reader.entry(text)))

    def forms(self, entry: str) -> list[list[Lexeme]]:
        forms = self._reader.forms(entry)
        return [[part if part is GAP else self._in_course(part) for part in row] for row in forms]

    def spellings(self, entry: str, last: Lexeme) -> Iterable[str]:
        return self._reader.spellings(entry, last)

    def completions(self, fragment: str) -> Sequence[Completion]:
        # A course may teach a word that is too rare to be among the built-in completions.
        taught = self._spellings.likeliest(fragment.lower(), 2)
        found = [(self._spelled[spelling], PERSONAL_WORD_WEIGHT) for spelling in taught]
        found += self._reader.completions(fragment)
        return [(self._in_course(word), weight) for word, weight in found]

    def define(self, word: Word, text: str, context: frozenset[str]) -> str:
        is_own = word.gloss in self._meanings
        return word.gloss if is_own else self._reader.define(word, text, context)

    def listed(self) -> Iterable[Lexeme]:
        words = dict.fromkeys(self._spelled.values())
        return map(self._in_course, sorted(words, key=lambda word: -word.zipf))

    def _with_course_level(self, word: Lexeme) -> Lexeme:
        if word.construction:
            return word
        if found := [self._taught[key] for key in word.keys if key in self._taught]:
            level, meaning = min(found, key=lambda taught: taught[0].rank)
            kind = Kind.CONTENT if word.kind is Kind.UNRECOGNISED else word.kind
            return replace(word, level=level, kind=kind, gloss=meaning or word.gloss)
        if word.kind not in (Kind.CONTENT, Kind.LOANWORD):
            return word
        if self._harder_levels and word.rank >= self._harder_levels[0].rank:
            return word
        return replace(word, level=next(iter(self._harder_levels), None))
