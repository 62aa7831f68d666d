"""The meter's public API."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial

from onlevel_meter.course import CourseReader, LevelLists
from onlevel_meter.difficulty import Difficulty
from onlevel_meter.learner import Learner, VocabularyIndex
from onlevel_meter.levels import Language, Level
from onlevel_meter.lexeme import Pattern, Token
from onlevel_meter.lookahead import Lookahead
from onlevel_meter.markup import plain
from onlevel_meter.pauses import with_pauses
from onlevel_meter.reader import Reader
from onlevel_meter.report import Construction, Report, Word
from onlevel_meter.sentences import passages
from onlevel_meter.vocabulary import Indexer


class Meter:
    """Safe to share between threads. Each language loads when it is first used."""

    def __init__(self, sudachi_dictionary: str = "core", lists: LevelLists | None = None) -> None:
        """`lists` take the place of the built-in levels, in the languages that they cover."""
        self._lists = lists or {}
        self.standard: Meter = Meter(sudachi_dictionary) if lists else self
        """The meter with the built-in levels, which the shipped classifiers learned."""
        self._sudachi_dictionary = sudachi_dictionary
        self._readers: dict[Language, Reader] = {}
        self._indexer = Indexer()
        self._words_at = cache(self._find_words_at)
        self._loading = threading.Lock()

    def score(self, text: str, learner: Learner) -> Report:
        reader, difficulty = self.reader(learner.level.language), Difficulty(learner.level.language)
        words: list[Word] = []
        grammar: list[Construction] = []
        edited = plain(text)
        # Working on one short passage at a time frees the intermediate objects early, so they do
        # not pile up for the garbage collector to traverse.
        for offset, passage, sentences in with_pauses(passages(edited.text)):
            # The line's end tells the reader that the last word is finished.
            tokens, patterns = reader.read(passage + "\n")
            difficulty.add(tokens, patterns, sentences)
            tokens = learner.join_phrases(passage, tokens)
            for start, run in edited.runs(tokens, offset):
                words += _judge_words(start, run, learner)
            for start, found in edited.runs(patterns, offset):
                grammar += _judge_grammar(start, found, learner)
        tmr = sum([word.missed for word in words]) / len(words) if words else 0.0
        value = difficulty.value()
        return Report(
            words, grammar, tmr, value, difficulty.vocabulary_level(), difficulty.level(value)
        )

    def read(self, text: str, learner: Learner) -> list[Token]:
        """The tokens of a short text, each with its full `Lexeme`."""
        edited = plain(text)
        tokens, _ = self.reader(learner.level.language).read(edited.text)
        return edited.traced(learner.join_phrases(edited.text, tokens))

    def explain(self, text: str, learner: Learner, context: str = "") -> Report:
        """Like `score`, but adds a dictionary gloss to each missed word that has one.

        The words of the text and of `context`, such as the question that the text answers, are used
        to choose among a word's senses.
        """
        report, reader = self.score(text, learner), self.reader(learner.level.language)
        lemmas = frozenset(w.lemma for w in report.words + self.score(context, learner).words)
        words = [
            word._replace(gloss=reader.define(word, text, lemmas)) if word.missed else word
            for word in with_pauses(report.words)
        ]
        return replace(report, words=words)

    def index(
        self, language: Language, known: Iterable[str], unknown: Iterable[str] = ()
    ) -> VocabularyIndex:
        """Indexes a personal word list. Entries may be phrases, in any spelling or inflection."""
        index = partial(self._indexer.index, self.reader(language), language)
        return VocabularyIndex(index(known, is_known=True), index(unknown, is_known=False))

    def added_misses(
        self, prefix: str, continuations: Sequence[str], learner: Learner
    ) -> list[float]:
        """How many missed words each continuation is expected to add to the prefix.

        An unfinished last word costs the probability that it becomes a missed word. If it does
        become one, the continuation that completes it costs the remainder. Pass "\\n" as a
        continuation to stand for the end of the text. Grammar above the level adds to the cost.
        """
        lookahead = Lookahead(self.reader(learner.level.language), learner)
        return lookahead.added_misses(prefix, continuations)

    def words_at(self, level: Level, count: int | None = None) -> Sequence[str]:
        """The commonest words of exactly that level. Giving `count` is far quicker than slicing."""
        return self._words_at(level, count)

    def _find_words_at(self, level: Level, count: int | None) -> Sequence[str]:
        lemmas: dict[str, None] = {}
        for word in with_pauses(self.reader(level.language).listed()):
            if len(lemmas) == count:
                break
            if word.level is level:
                lemmas[word.lemma] = None
        return tuple(lemmas)

    def reader(self, language: Language) -> Reader:
        if language not in self._readers:
            with self._loading:
                if language not in self._readers:
                    self._readers[language] = self._load(language)
        return self._readers[language]

    def _load(self, language: Language) -> Reader:
        if self.standard is not self:
            lists = {level: self._lists[level] for level in language.levels if level in self._lists}
            reader = self.standard.reader(language)
            return CourseReader(reader, lists) if lists else reader
        if language is Language.JAPANESE:
            from onlevel_meter.japanese.reader import JapaneseReader

            return JapaneseReader(self._sudachi_dictionary)
        from onlevel_meter.english.reader import EnglishReader

        return EnglishReader()


def _judge_words(at: int, tokens: list[Token], learner: Learner) -> list[Word]:
    # Calling Word(...) runs a Python-level constructor for each word and takes twice as long as
    # calling tuple.__new__ directly.
    new, misses = tuple.__new__, learner.misses
    # Without a personal list, no word at or below the level is missed, and most words are such.
    easy = -1 if learner.vocabulary or learner.replaces_level else learner.level.rank
    return [
        new(Word, (at + a, at + b, w.lemma, w.level, missed, w.reading, w.gloss, w.furigana))
        for a, b, w in tokens
        for missed in [w.rank > easy and misses(w)]
    ]


def _judge_grammar(offset: int, patterns: list[Pattern], learner: Learner) -> list[Construction]:
    return [
        Construction(offset + start, offset + end, name, level, learner.misses_grammar(name, level))
        for start, end, name, level in patterns
    ]
