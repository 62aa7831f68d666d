"""The learner that a text is judged for: a level, and an optional personal word list."""

from dataclasses import dataclass

from onlevel_meter.levels import Level
from onlevel_meter.lexeme import Kind, Lexeme, Token
from onlevel_meter.phrases import join_matches
from onlevel_meter.vocabulary import IndexedList


@dataclass(frozen=True, eq=False)
class VocabularyIndex:
    """A personal list of words and names of constructions, indexed by `Meter.index`."""

    known: IndexedList
    unknown: IndexedList


@dataclass(frozen=True)
class Learner:
    level: Level
    vocabulary: VocabularyIndex | None = None
    """The learner's personal word list.

    Its known words count as known whatever their level. Its unknown words are always missed, even
    if they are in `allowed`.
    """
    replaces_level: bool = False
    """If true, a word is known only if it is in `vocabulary` or `allowed`.

    Names still count as known. The level still decides for grammar, for numbers, and for the words
    that only hold a sentence together: Japanese particles and endings, and their English
    counterparts.
    """
    allowed: frozenset[str] = frozenset()
    """Extra lemmas that count as known: words the learner has used, and an answer's."""
    taught: frozenset[str] = frozenset()
    """A lesson's target words, which count as known even if they are marked as unknown."""

    def misses(self, word: Lexeme, may_guess: bool = True) -> bool:
        """Whether the learner is not expected to understand the word.

        With `may_guess`, a common loanword counts as understood even if it is above the level.
        """
        if self.taught and not self.taught.isdisjoint(word.keys):
            return False
        if vocabulary := self.vocabulary:
            if self.has_marked(word):
                return True
            if not vocabulary.known.isdisjoint(word.keys):
                return False
        if self.replaces_level and word.is_vocabulary and not word.construction:
            return word.lemma not in self.allowed
        if word.rank <= self.level.rank or word.lemma in self.allowed:
            return False
        return not (may_guess and word.kind is Kind.LOANWORD)

    def misses_grammar(self, name: str, level: Level) -> bool:
        if vocabulary := self.vocabulary:
            if name in vocabulary.unknown:
                return True
            if name in vocabulary.known:
                return False
        return self.lacks(level)

    def has_marked(self, word: Lexeme) -> bool:
        """Whether the personal word list marks the word as unknown."""
        is_marked = self.vocabulary and not self.vocabulary.unknown.isdisjoint(word.keys)
        return bool(is_marked and self.taught.isdisjoint(word.keys))

    def lacks(self, level: Level) -> bool:
        """Whether `level` is above the learner's own."""
        return level.rank > self.level.rank

    def join_phrases(self, text: str, tokens: list[Token]) -> list[Token]:
        if not self.vocabulary:
            return tokens
        known, unknown = self.vocabulary.known, self.vocabulary.unknown
        return join_matches(tokens, unknown.phrases(text, tokens) + known.phrases(text, tokens))
