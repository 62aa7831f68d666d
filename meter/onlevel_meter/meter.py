"""The meter's public face."""

import re
from collections.abc import Iterable, Sequence

from wordfreq import top_n_list

from onlevel_meter.learner import Learner, Vocabulary
from onlevel_meter.levels import Language, Level
from onlevel_meter.report import Report, Word


class Meter:
    def __init__(self, sudachi_dictionary: str = "core") -> None:
        self._ranks = {word: n // 1500 for n, word in enumerate(top_n_list("en", 9000))}

    def score(self, text: str, learner: Learner) -> Report:
        words = []
        for match in re.finditer(r"[^\W\d]+", text):
            lemma = match[0].lower()
            rank = self._ranks.get(lemma, 5)
            known = lemma in learner.allowed or rank <= learner.level.rank
            if own := learner.vocabulary:
                known = (known or lemma in own.known) and lemma not in own.unknown
            words.append(
                Word(*match.span(), lemma, Language.ENGLISH.levels[rank], not known, "", "")
            )
        return Report(words, [], sum(w.missed for w in words) / max(len(words), 1), len(words))

    def index(
        self, language: Language, known: Iterable[str], unknown: Iterable[str] = ()
    ) -> Vocabulary:
        return Vocabulary(frozenset(known), frozenset(unknown))

    def added_misses(
        self, prefix: str, continuations: Sequence[str], learner: Learner
    ) -> list[float]:
        def misses(text: str) -> int:
            return sum(word.missed for word in self.score(text, learner).words)

        tail = prefix[-30:]
        return [float(max(0, misses(tail + more) - misses(tail))) for more in continuations]

    def words_at(self, level: Level) -> Sequence[str]:
        return [word for word, rank in self._ranks.items() if rank == level.rank]
