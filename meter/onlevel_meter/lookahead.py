"""Estimates the missed words in text that is being generated, whose last word may be unfinished."""

from collections.abc import Sequence
from functools import lru_cache, partial

from onlevel_meter.completions import Completion, Spellings
from onlevel_meter.learner import Learner
from onlevel_meter.lexeme import Kind, Lexeme, Pattern, Token
from onlevel_meter.markup import plain
from onlevel_meter.reader import Reader
from onlevel_meter.vocabulary import PERSONAL_WORD_WEIGHT

GRAMMAR_COST = 2
"""A construction above the level counts as this many missed words."""
MARKED_COST = 4
"""A word that the learner marked as unknown counts as this many missed words.

It costs more than a word above the level, which the learner is only presumed not to know.
"""

_CONTEXT_CHARACTERS = 64
_CONTEXT_WORDS = 5
# The tokenizer may split an unfinished word into several tokens (ありが becomes あり + が), so each
# of this many final tokens is tried as the start of that word.
_MAX_FRAGMENT_TOKENS = 4


@lru_cache(512)
def _read(reader: Reader, text: str) -> tuple[str, list[Token], list[Pattern]]:
    """Tokenizes the text and finds its grammar.

    The result is cached because the calls of one decoding step share a prefix, and that prefix was
    usually a candidate in the previous step.
    """
    text = plain(text).text
    return text, *reader.read(text)


@lru_cache(128)
def _inflected(reader: Reader, lemmas: frozenset[str]) -> tuple[Spellings, dict[str, Lexeme]]:
    """The spellings of a request's own lemmas, and the word that each spells."""
    words = [Lexeme(lemma, None) for lemma in sorted(lemmas) if lemma]
    spelled = {spelling: word for word in words for spelling in reader.spellings(word.lemma, word)}
    return Spellings.shortest_first(spelled), spelled


class Lookahead:
    def __init__(self, reader: Reader, learner: Learner) -> None:
        self._reader = reader
        self._learner = learner
        # Loanwords above the level count as missed here. If they cost nothing, the model would
        # replace every hard word with a loanword.
        self._misses = partial(learner.misses, may_guess=False)
        self._own = [_inflected(reader, each) for each in (learner.allowed, learner.taught) if each]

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
        if len(tokens) <= _CONTEXT_WORDS:
            return tail
        [(start, _, _)] = plain(tail).traced([tokens[-_CONTEXT_WORDS]])
        return tail[start:]

    def _costs(self, text: str) -> tuple[float, float]:
        """The expected number of missed words, and the cost of the grammar."""
        learner = self._learner
        text, tokens, patterns = _read(self._reader, text)
        tokens = learner.join_phrases(text, tokens)
        hard_patterns = sum(learner.misses_grammar(name, level) for *_, name, level in patterns)
        return self._expected_misses(text, tokens), GRAMMAR_COST * hard_patterns

    def _expected_misses(self, text: str, tokens: list[Token]) -> float:
        missed = [self._cost(word) for _, _, word in tokens]
        if tokens and tokens[-1][1] == len(text) and self._is_unconfirmed_name(tokens[-1][2]):
            missed[-1] = True
        expected = float(sum(missed))
        # A word marked as unknown gets its full cost immediately, even though it might be the start
        # of a longer word (水 of 水曜日).
        if missed[-1:] == [MARKED_COST]:
            return expected
        for first in range(max(0, len(tokens) - _MAX_FRAGMENT_TOKENS), len(tokens)):
            settled = sum(missed[:first])
            fragment = text[tokens[first][0] :]
            if settled < expected and len(fragment) <= _CONTEXT_CHARACTERS:
                expected = min(expected, settled + self._expected_completion_cost(fragment))
        return expected

    def _cost(self, word: Lexeme) -> int:
        return MARKED_COST if self._learner.has_marked(word) else self._misses(word)

    def _is_unconfirmed_name(self, word: Lexeme) -> bool:
        learner = self._learner
        listed = learner.vocabulary and word.lemma.lower() in learner.vocabulary.known
        return word.kind is Kind.GUESSED_NAME and not listed and word.lemma not in learner.allowed

    def _expected_completion_cost(self, fragment: str) -> float:
        """The weighted mean cost of the words that the fragment could become.

        It is infinite if the learner knows none of them, so the caller keeps the cost of the text
        as written.
        """
        total = cost = 0.0
        may_be_known = False
        for word, weight in (
            *self._reader.completions(fragment),
            *self._personal_completions(fragment),
        ):
            total += weight
            cost += weight * self._cost(word)
            may_be_known |= not self._misses(word)
        return cost / total if may_be_known else float("inf")

    def _personal_completions(self, fragment: str) -> list[Completion]:
        lower, words = fragment.lower(), []
        for spellings, spelled in self._own:
            words += [spelled[each] for each in spellings.likeliest(lower, 1)]
        if vocabulary := self._learner.vocabulary:
            words += vocabulary.known.completions(lower)
        return [(word, PERSONAL_WORD_WEIGHT) for word in words]
