"""Who is reading: a level, and the words they know or don't."""

from dataclasses import dataclass

from onlevel_meter.completions import Spellings
from onlevel_meter.levels import Level
from onlevel_meter.lexeme import Kind, Lexeme, Token
from onlevel_meter.phrases import Phrases


@dataclass(frozen=True, eq=False)
class VocabularyIndex:
    """A personal word list, indexed by `Meter.index`."""

    known: frozenset[str]
    unknown: frozenset[str]
    phrases: Phrases
    spellings: Spellings
    """Each way to write a known word, for judging one that is unfinished."""
    spelled: dict[str, Lexeme]


@dataclass(frozen=True)
class Learner:
    level: Level
    vocabulary: VocabularyIndex | None = None
    """Its known words add to the level. Its unknown words override everything, `allowed` too."""
    replaces_level: bool = False
    """Only the vocabulary, names, and the level's grammar words and numbers are known."""
    allowed: frozenset[str] = frozenset()
    """Lemmas that count as known: words the learner has used, and new words let in."""

    def misses(self, word: Lexeme, may_guess: bool = True) -> bool:
        if vocabulary := self.vocabulary:
            if self.has_marked(word):
                return True
            if not vocabulary.known.isdisjoint(word.keys):
                return False
        if self.replaces_level and word.kind in (Kind.CONTENT, Kind.LOANWORD):
            return word.lemma not in self.allowed
        if word.rank <= self.level.rank or word.lemma in self.allowed:
            return False
        return not (may_guess and word.kind is Kind.LOANWORD)

    def has_marked(self, word: Lexeme) -> bool:
        return bool(self.vocabulary and not self.vocabulary.unknown.isdisjoint(word.keys))

    def lacks(self, level: Level) -> bool:
        return level.rank > self.level.rank

    def join_phrases(self, text: str, tokens: list[Token]) -> list[Token]:
        return self.vocabulary.phrases.join(text, tokens) if self.vocabulary else tokens
