"""What one reply may assume that its reader knows, and what it may teach them."""

import re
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
from onlevel_orchestrator.explanation import Explanation, wanted_explanation
from onlevel_orchestrator.options import Options, Preset
from onlevel_orchestrator.target_words import TargetWords

# The learner's own words are sent with every Predict call, so only the latest ones are kept.
MAX_OWN_WORDS = 300
# A message with more hard words than this is probably quoting a text that the learner wants
# explained. Only its most repeated hard word, likely the one asked about, then counts as known.
HARD_WORDS_A_MESSAGE = 4

_JSON_PIECE = re.compile(r'"((?:[^"\\]|\\.)*+)"?(\s*:)?|[^"]+')


def conversation_lesson(
    meter: Meter, learner: Learner, messages: Sequence[Message], options: Options | None = None
) -> "Lesson":
    """Generate and Score share this, so that they agree on what is missed."""
    options = options or Options(learner.level)
    # The paper's method controls every word of a reply.
    is_paper = options.preset is Preset.PAPER
    return Lesson(
        meter,
        with_own_words(meter, learner, messages),
        options.new_words,
        TargetWords(meter, learner.level, options.target_words, messages),
        None if is_paper else wanted_explanation(messages, learner.level.language),
        is_json=bool(options.json_schema),
    )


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
    def __init__(
        self,
        meter: Meter,
        learner: Learner,
        new_words: int = 0,
        targets: TargetWords | None = None,
        explanation: Explanation | None = None,
        is_json: bool = False,
    ) -> None:
        self.meter = meter
        self.targets = targets or TargetWords(meter, learner.level, (), ())
        self.explanation = explanation
        self.learner = replace(learner, taught=self.targets.lemmas)
        """Control lets the target words through, but reports still mark and gloss the hard ones."""
        self._untaught = learner
        self._is_json = is_json
        self._limit = new_words
        self._next_step = _one_step_up(self.learner)
        self._new_in_sentence = cache(self._within_reach)

    def judged(self, text: str) -> str:
        """The text with spaces in place of what is exempt from the level."""
        return self.explanation.target_parts(text) if self.explanation else text

    def read(self, text: str) -> list[Token]:
        return self.meter.read(self.judged(text), self.learner)

    def score(self, text: str) -> Report:
        return self.meter.score(self.judged(text), self.learner)

    def explain(self, text: str, conversation: Sequence[Message]) -> Report:
        """The score with glosses. The last message helps to choose among a word's senses."""
        text = self.judged(_json_values(text) if self._is_json else text)
        return self.meter.explain(
            text, self._untaught, "".join(m.content for m in conversation[-1:])
        )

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
        text = self.judged(text)
        known_next = {
            w.start for w in self.meter.score(text, self._next_step).words if not w.missed
        }
        words = self.meter.score(text, self.learner).words
        return [word for word in words if word.missed and word.start in known_next]


def _json_values(text: str) -> str:
    """The string values of a JSON text, each on a line of its own, and where they were."""

    def value_alone(piece: re.Match[str]) -> str:
        value = (
            "" if piece[2] else re.sub(r"\\(?:u....|.)", lambda e: " " * len(e[0]), piece[1] or "")
        )
        return f"\n{value}".ljust(len(piece[0]))

    return _JSON_PIECE.sub(value_alone, text)


def _one_step_up(learner: Learner) -> Learner:
    if learner.replaces_level:
        return replace(learner, replaces_level=False)
    levels = learner.level.language.levels
    return replace(learner, level=levels[min(learner.level.rank + 1, len(levels) - 1)])
