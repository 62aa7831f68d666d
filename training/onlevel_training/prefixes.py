"""Cuts sentences where an LLM's token may end."""

from typing import NamedTuple

import numpy as np

from onlevel_meter.levels import Language
from onlevel_predictor.encoder import Text
from onlevel_training.corpus import RankedWord, Sentence, hardest

# How often a token ends at a given place inside a word, against 1 at the word's end. Cutting
# English evenly would teach that "a" is as likely the start of "abundant" as a word.
_INSIDE_WORD = {Language.ENGLISH: 0.04, Language.JAPANESE: 0.6}
_EMPTY, _ENDED = 0.1, 1.5


class SentencePrefix(NamedTuple):
    """A sentence up to `cut`. A cut past the last character takes the end marker too."""

    sentence: Sentence
    cut: int
    natural: bool = True
    """False for made-up text, which teaches words' levels but nothing of how sentences go on."""

    @property
    def text(self) -> Text:
        return Text(self.sentence.text[: self.cut], self.cut > len(self.sentence.text))

    @property
    def begun(self) -> list[RankedWord]:
        return [word for word in self.sentence.words if word.start < self.cut]

    @property
    def ahead(self) -> int:
        """The rank of the words not yet begun."""
        return hardest([word for word in self.sentence.words if word.start >= self.cut])

    @property
    def rest(self) -> int:
        """The rank of the sentence from the word in progress on."""
        return max(hardest(self.begun[-1:]), self.ahead)


def draw_prefixes(
    sentences: list[Sentence], count: int | None, language: Language, seed: int
) -> list[SentencePrefix]:
    """Drawn without regard to labels, so that what a model learns from them are true odds."""
    weights = [_cut_weights(sentence, language) for sentence in sentences]
    starts = np.cumsum([0, *map(len, weights)])
    totals = np.concatenate(weights).cumsum(dtype=np.float64)
    count = count or sum(len(sentence.words) + 1 for sentence in sentences)
    # One draw from each equal slice covers the data more evenly than independent draws.
    slices = np.arange(count) + np.random.default_rng(seed).random(count)
    places = totals.searchsorted(slices * totals[-1] / count, side="right")
    owners = starts.searchsorted(places, side="right") - 1
    cuts = places - starts[owners]
    return [
        SentencePrefix(sentences[n], cut)
        for n, cut in zip(owners.tolist(), cuts.tolist(), strict=True)
    ]


def _cut_weights(sentence: Sentence, language: Language) -> np.ndarray:
    # The predictor never sees a trailing space.
    weights = np.array([_EMPTY, *(not c.isspace() for c in sentence.text), _ENDED], np.float32)
    for word in sentence.words:
        weights[word.start + 1 : word.end] *= _INSIDE_WORD[language]
    return weights
