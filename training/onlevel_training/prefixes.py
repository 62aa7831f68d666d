"""Samples sentence prefixes for training, cut where an LLM's token is likely to end."""

from typing import NamedTuple

import numpy as np

from onlevel_meter.levels import Language
from onlevel_predictor.encoder import Text
from onlevel_training.corpus import RankedWord, Sentence, hardest

# The sampling weight of a cut inside a word, where a cut at a word's end has weight 1. English
# tokens mostly end where words do. With uniform cuts, the model would learn that a final "a" is as
# likely to be the start of "abundant" as the word "a".
_INSIDE_WORD_WEIGHT = {Language.ENGLISH: 0.04, Language.JAPANESE: 0.6}
_EMPTY_PREFIX_WEIGHT, _ENDED_SENTENCE_WEIGHT = 0.1, 1.5


class SentencePrefix(NamedTuple):
    """The first `cut` characters of a sentence. A `cut` beyond its length adds the end marker."""

    sentence: Sentence
    cut: int
    natural: bool = True
    """False for drills. They train only word levels, as their sentences are not realistic."""

    @property
    def text(self) -> Text:
        return Text(self.sentence.text[: self.cut], self.cut > len(self.sentence.text))

    @property
    def started_words(self) -> list[RankedWord]:
        return [word for word in self.sentence.words if word.start < self.cut]

    @property
    def ahead_rank(self) -> int:
        """The rank of the hardest word that starts after the prefix."""
        return hardest([word for word in self.sentence.words if word.start >= self.cut])

    @property
    def rest_rank(self) -> int:
        """The rank of the hardest word from the prefix's last word to the end of the sentence."""
        return max(hardest(self.started_words[-1:]), self.ahead_rank)


def draw_prefixes(
    sentences: list[Sentence], count: int | None, language: Language, seed: int
) -> list[SentencePrefix]:
    """Samples prefixes independently of their labels, so that the model stays calibrated."""
    weights = [_cut_weights(sentence, language) for sentence in sentences]
    starts = np.cumsum([0, *map(len, weights)])
    totals = np.concatenate(weights).cumsum(dtype=np.float64)
    count = count or sum(len(sentence.words) + 1 for sentence in sentences)
    # Stratified sampling, with one draw from each equal slice of the total weight, covers the data
    # more evenly than independent draws.
    slices = np.arange(count) + np.random.default_rng(seed).random(count)
    places = totals.searchsorted(slices * totals[-1] / count, side="right")
    sentence_indexes = starts.searchsorted(places, side="right") - 1
    cuts = places - starts[sentence_indexes]
    return [
        SentencePrefix(sentences[n], cut)
        for n, cut in zip(sentence_indexes.tolist(), cuts.tolist(), strict=True)
    ]


def _cut_weights(sentence: Sentence, language: Language) -> np.ndarray:
    # A cut after whitespace has weight 0, because the predictor strips trailing whitespace when
    # serving.
    weights = np.array(
        [_EMPTY_PREFIX_WEIGHT, *(not c.isspace() for c in sentence.text), _ENDED_SENTENCE_WEIGHT],
        np.float32,
    )
    for word in sentence.words:
        weights[word.start + 1 : word.end] *= _INSIDE_WORD_WEIGHT[language]
    return weights
