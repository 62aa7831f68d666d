"""What one reply may assume that its reader knows, and what it may teach them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from onlevel.v1.common_pb2 import Message
from onlevel_meter.learner import Learner
from onlevel_meter.lexeme import Token
from onlevel_meter.meter import Meter
from onlevel_meter.report import Report, Word
from onlevel_meter.sentences import split_sentences

# The learner's own words are sent with every Predict call, so only the latest ones are kept.
MAX_OWN_WORDS = 300
# A message with more hard words than this is probably quoting a text that the learner wants
# explained. Only its most repeated hard word, likely the one asked about, then counts as known.
HARD_WORDS_A_MESSAGE = 4


def with_own_words(meter: Meter, learner: Learner, messages: Iterable[Message]) -> Learner:
    """The learner, knowing the words they have used, so that the tutor can stay on their topic."""
    said = [message.content for message in messages if message.role == "user"]
    lemmas = (lemma for text in reversed(said) for lemma in _own_words(meter, learner, text))
    return replace(learner, allowed=frozenset(list(dict.fromkeys(lemmas))[:MAX_OWN_WORDS]))


def _own_words(meter: Meter, learner: Learner, message: str) -> list[str]:
    words = meter.score(message, learner).words
    hard = Counter(word.lemma for word in words if word.missed)
    topic = hard.most_common(1 if len(hard) > HARD_WORDS_A_MESSAGE else None)
    # The meter does not count names and loanwords as hard, but the predictor would still penalize
    # them unless they are listed as allowed.
    guessed = (w for w in words if not w.missed and (not w.level or learner.lacks(w.level)))
    return [lemma for lemma, _ in topic] + [word.lemma for word in guessed]


class Lesson:
    def __init__(self, meter: Meter, learner: Learner, new_words: int) -> None:
        self.learner = learner
        self.meter = meter
        self._limit = new_words
        self._next_step = _one_step_up(learner)
        self._new_in_sentence = cache(self._within_reach)

    def read(self, text: str) -> list[Token]:
        return self.meter.read(text, self.learner)

    def score(self, text: str) -> Report:
        return self.meter.score(text, self.learner)

    def explain(self, text: str, conversation: Sequence[Message]) -> Report:
        """The score with glosses. The last message helps to choose among a word's senses."""
        return self.meter.explain(text, self.learner, "".join(m.content for m in conversation[-1:]))

    def hard_lemmas(self, text: str) -> frozenset[str]:
        return frozenset(word.lemma for *_, word in self.read(text) if self.learner.misses(word))

    def learner_after(self, text: str) -> Learner:
        """The learner to score the next token for.

        This is one level up until `text` has used its quota of new words. After that it is the
        original learner, with those new words allowed.
        """
        if not self._limit:
            return self.learner
        words = (word for part in split_sentences(text) for word in self._new_in_sentence(part))
        taught = list(dict.fromkeys(word.lemma for word in words))
        if len(taught) < self._limit:
            return self._next_step
        return replace(self.learner, allowed=self.learner.allowed.union(taught[: self._limit]))

    def new_words(self, text: str) -> list[Word]:
        first_uses: dict[str, Word] = {}
        for word in self._within_reach(text) if self._limit else []:
            first_uses.setdefault(word.lemma, word)
        return list(first_uses.values())[: self._limit]

    def _within_reach(self, text: str) -> list[Word]:
        known_next = {
            w.start for w in self.meter.score(text, self._next_step).words if not w.missed
        }
        words = self.meter.score(text, self.learner).words
        return [word for word in words if word.missed and word.start in known_next]


def _one_step_up(learner: Learner) -> Learner:
    if learner.replaces_level:
        return replace(learner, replaces_level=False)
    levels = learner.level.language.levels
    return replace(learner, level=levels[min(learner.level.rank + 1, len(levels) - 1)])
