"""Drills: synthetic training examples for the cases that a corpus lacks.

These are rare words, words cut off part-way, words in another script, and markup.
"""

import random

from tqdm import tqdm
from wordfreq import top_n_list

from onlevel_meter.levels import Language
from onlevel_training.corpus import Labeller, Sentence
from onlevel_training.prefixes import SentencePrefix

_MARKUP_TEMPLATES = ["{}"] * 30 + [
    "**{}**",
    '"{}"',
    "({})",
    "{}:",
    "- {}",
    "1. {}",
    "### {}",
    "「{}」",
    "`{}`",
]
_FREQUENT_WORDS = 60_000


def vocabulary_words(labeller: Labeller) -> list[str]:
    """The meter's listed words and the language's frequent ones, most useful first."""
    frequent = top_n_list(labeller.language, _FREQUENT_WORDS)
    listed = [w for level in labeller.language.levels[:-1] for w in labeller.meter.words_at(level)]
    return list(dict.fromkeys(frequent[:12_000] + listed[:15_000] + frequent))


def make_drills(
    sentences: list[Sentence], count: int, labeller: Labeller, seed: int
) -> list[SentencePrefix]:
    """Excerpts of real sentences with one word replaced, labelled again by the meter."""
    rng = random.Random(seed)
    words = vocabulary_words(labeller)
    foreign = top_n_list(next(each for each in Language if each is not labeller.language), 3000)
    sources = [sentence for sentence in sentences if sentence.words]
    drills = []
    for source in tqdm(rng.choices(sources, k=count), "Drilling", disable=None):
        at = rng.randrange(len(source.words))
        first, old = source.words[max(at - rng.randint(1, 8), 0)], source.words[at]
        last = source.words[min(at + rng.randint(0, 2), len(source.words) - 1)]
        # The list starts with the most frequent words, so squaring the random number favours them.
        word = (
            rng.choice(foreign)
            if rng.random() < 0.04
            else words[int(len(words) * rng.random() ** 2)]
        )
        abandoned = rng.random() < 0.25
        word = word[: rng.randint(1, len(word))] if abandoned else word
        word = word.capitalize() if at == 0 or rng.random() < 0.08 else word
        before, after = source.text[first.start : old.start], source.text[old.end : last.end]
        text = before + rng.choice(_MARKUP_TEMPLATES).format(word) + after
        # A fragment at the end of the text would look like a word still being written, so it gets
        # the end marker to show that it will not be completed.
        ended = (abandoned and not after) or rng.random() < 0.1
        drills.append(SentencePrefix(labeller.sentence(text), len(text) + ended, natural=False))
    return drills
