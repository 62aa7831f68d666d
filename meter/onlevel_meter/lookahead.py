"""Judges text that is still being written, so that its last word may be unfinished."""

from collections.abc import Sequence
from functools import lru_cache, partial

from onlevel_meter.completions import Completion
from onlevel_meter.learner import Learner
from onlevel_meter.lexeme import Kind, Lexeme, Pattern, Token
from onlevel_meter.markup import blank_markup
from onlevel_meter.reader import Reader

GRAMMAR_COST = 2
"""A construction above the level counts as this many missed words."""
MARKED_COST = 4
"""So does a word that the learner has marked as unknown, where a level is only a guess."""

_CONTEXT_CHARACTERS = 64
_CONTEXT_WORDS = 5
# An unfinished word may be read as several: ありが is あり + が.
_WORDS_IN_A_FRAGMENT = 4
# The weight of one of the learner's own words as a completion: that of a fairly common word.
_OWN_WORD_WEIGHT = 2e-6


@lru_cache(512)
def _read(reader: Reader, text: str) -> tuple[str, list[Token], list[Pattern]]:
    """Remembered, as a step's calls share their prefix, and it was the last step's candidate."""
    text = blank_markup(text)
    return text, *reader.read(text)


class Lookahead:
    def __init__(self, reader: Reader, learner: Learner) -> None:
        self._reader = reader
        self._learner = learner
        # If guessable loanwords were free, a model would write every hard word as one.
        self._misses = partial(learner.misses, may_guess=False)

    def added_misses(self, prefix: str, continuations: Sequence[str]) -> list[float]:
        context = self._last_words(prefix)
        words_before, grammar_before = self._costs(context)
        costs = (self._costs(context + continuation) for continuation in continuations)
        return [
            max(0.0, words - words_before) + max(0.0, grammar - grammar_before)
            for words, grammar in costs
        ]

    def _last_words(self, text: str) -> str:
        tail = text[-_CONTEXT_CHARACTERS:]
        _, tokens, _ = _read(self._reader, tail)
        return tail[tokens[-_CONTEXT_WORDS][0] :] if len(tokens) > _CONTEXT_WORDS else tail

    def _costs(self, text: str) -> tuple[float, float]:
        """The expected number of missed words, and the cost of the grammar."""
        learner = self._learner
        text, tokens, patterns = _read(self._reader, text)
        tokens = learner.join_phrases(text, tokens)
        hard_patterns = sum(learner.lacks(level) for *_, level in patterns)
        return self._expected_misses(text, tokens), GRAMMAR_COST * hard_patterns

    def _expected_misses(self, text: str, tokens: list[Token]) -> float:
        missed = [self._cost(word) for _, _, word in tokens]
        if tokens and tokens[-1][1] == len(text) and self._is_unproven_name(tokens[-1][2]):
            missed[-1] = True
        expected = float(sum(missed))
        # A marked word is paid for at once, though 水 might yet become 水曜日.
        if missed[-1:] == [MARKED_COST]:
            return expected
        for first in range(max(0, len(tokens) - _WORDS_IN_A_FRAGMENT), len(tokens)):
            settled = sum(missed[:first])
            fragment = text[tokens[first][0] :]
            if settled < expected and len(fragment) <= _CONTEXT_CHARACTERS:
                expected = min(expected, settled + self._misses_from(fragment))
        return expected

    def _cost(self, word: Lexeme) -> int:
        return MARKED_COST if self._learner.has_marked(word) else self._misses(word)

    def _is_unproven_name(self, word: Lexeme) -> bool:
        learner = self._learner
        listed = learner.vocabulary and word.lemma.lower() in learner.vocabulary.known
        return word.kind is Kind.GUESSED_NAME and not listed and word.lemma not in learner.allowed

    def _misses_from(self, fragment: str) -> float:
        """The expected cost of the word that the fragment ends as; infinite if none is known."""
        total = cost = 0.0
        may_be_known = False
        for word, weight in (*self._reader.completions(fragment), *self._own_words(fragment)):
            total += weight
            cost += weight * self._cost(word)
            may_be_known |= not self._misses(word)
        return cost / total if may_be_known else float("inf")

    def _own_words(self, fragment: str) -> list[Completion]:
        words = []
        if vocabulary := self._learner.vocabulary:
            spellings = vocabulary.spellings.likeliest(fragment.lower(), 1)
            words += [vocabulary.spelled[spelling] for spelling in spellings]
        words += [
            Lexeme(lemma, None) for lemma in self._learner.allowed if lemma.startswith(fragment)
        ]
        return [(word, _OWN_WORD_WEIGHT) for word in words]
