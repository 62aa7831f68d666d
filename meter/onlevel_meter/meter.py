"""The meter's public API."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace

from onlevel_meter.course import CourseReader, LevelLists
from onlevel_meter.difficulty import Difficulty
from onlevel_meter.learner import Learner, VocabularyIndex
from onlevel_meter.levels import Language, Level
from onlevel_meter.lexeme import Token
from onlevel_meter.lookahead import Lookahead
from onlevel_meter.markup import blank_markup
from onlevel_meter.pauses import with_pauses
from onlevel_meter.reader import Reader
from onlevel_meter.report import Construction, Report, Word
from onlevel_meter.sentences import passages
from onlevel_meter.vocabulary import index_vocabulary


class Meter:
    """Safe to share between threads. Each language loads when it is first used."""

    def __init__(self, sudachi_dictionary: str = "core", lists: LevelLists | None = None) -> None:
        """`lists` take the place of the built-in levels, in the languages that they cover."""
        self._lists = lists or {}
        self.standard: Meter = Meter(sudachi_dictionary) if lists else self
        """The meter with the built-in levels, which the shipped classifiers learned."""
        self._sudachi_dictionary = sudachi_dictionary
        self._readers: dict[Language, Reader] = {}
        self._words_at: dict[Level, tuple[str, ...]] = {}
        self._loading = threading.Lock()

    def score(self, text: str, learner: Learner) -> Report:
        reader, difficulty = self.reader(learner.level.language), Difficulty(learner.level.language)
        words: list[Word] = []
        grammar: list[Construction] = []
        # Working on one short passage at a time frees the intermediate objects early, so they do
        # not pile up for the garbage collector to traverse.
        for offset, passage, sentences in with_pauses(passages(blank_markup(text))):
            tokens, patterns = reader.read(passage)
            difficulty.add(tokens, patterns, sentences)
            words += _judge(learner.join_phrases(passage, tokens), offset, learner)
            grammar += [
                Construction(
                    offset + start, offset + end, name, level, learner.misses_grammar(name, level)
                )
                for start, end, name, level in patterns
            ]
        tmr = sum([word.missed for word in words]) / len(words) if words else 0.0
        return Report(words, grammar, tmr, difficulty.value())

    def read(self, text: str, learner: Learner) -> list[Token]:
        """The tokens of a short text, each with its full `Lexeme`."""
        text = blank_markup(text)
        return learner.join_phrases(text, self.reader(learner.level.language).read(text)[0])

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
        return index_vocabulary(self.reader(language), language, known, unknown)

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

    def words_at(self, level: Level) -> Sequence[str]:
        """The words of exactly that level, commonest first."""
        if level not in self._words_at:
            listed = with_pauses(self.reader(level.language).listed())
            words = sorted(listed, key=lambda word: -word.zipf)
            lemmas = (word.lemma for word in words if word.level is level)
            self._words_at[level] = tuple(dict.fromkeys(lemmas))
        return self._words_at[level]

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


def _judge(tokens: list[Token], offset: int, learner: Learner) -> list[Word]:
    # Calling Word(...) runs a Python-level constructor for each word and takes twice as long as
    # calling tuple.__new__ directly.
    new, misses = tuple.__new__, learner.misses
    return [
        new(Word, (offset + start, offset + end, w.lemma, w.level, misses(w), w.reading, w.gloss))
        for start, end, w in tokens
    ]
