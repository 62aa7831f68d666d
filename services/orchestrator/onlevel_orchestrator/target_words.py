"""The words that a lesson wants the tutor to use."""

from collections.abc import Sequence
from dataclasses import replace

from onlevel.errors import InvalidArgument
from onlevel.v1.common_pb2 import Message
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Level
from onlevel_meter.meter import Meter

WORDS_A_REPLY = 3
# Only the tutor's latest turns are searched for words that it has already used.
READ_CHARACTERS = 10_000


class TargetWords:
    def __init__(
        self, meter: Meter, level: Level, words: Sequence[str], conversation: Sequence[Message]
    ) -> None:
        self._meter = meter
        self._markers: dict[str, Learner] = {}
        lemmas: set[str] = set()
        for word in words:
            # A word is found in any inflection, exactly as if a learner had marked it as unknown.
            index = meter.index(level.language, (), [word])
            if not index.unknown:
                raise InvalidArgument(f"target_words: {word!r} is not a word")
            self._markers[word] = Learner(level, index)
            lemmas.update(
                index.unknown, (part.lemma for part in meter.reader(level.language).entry(word))
            )
        self.lemmas = frozenset(lemmas)
        said = "\n".join(turn.content for turn in conversation if turn.role == "assistant")
        used = self.used_in(said[-READ_CHARACTERS:])
        self.due = sorted(self._markers, key=used.__contains__)[:WORDS_A_REPLY]
        """The words for this reply: those that the conversation has not had come first."""

    def used_in(self, text: str) -> list[str]:
        if not self._markers:
            return []
        unmarked = replace(next(iter(self._markers.values())), vocabulary=None)
        tokens = self._meter.read(text, unmarked)
        return [
            word
            for word, marker in self._markers.items()
            if any(
                marker.has_marked(each) for *_, each in tokens + marker.join_phrases(text, tokens)
            )
        ]

    def missing_from(self, text: str) -> list[str]:
        used = self.used_in(text)
        return [word for word in self.due if word not in used]
