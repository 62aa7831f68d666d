"""Made-up text for what a corpus lacks: rare words, abandoned fragments, other scripts, markup."""

import random

from tqdm import tqdm
from wordfreq import top_n_list

from onlevel_meter.levels import Language
from onlevel_training.corpus import Labeller, Sentence
from onlevel_training.prefixes import SentencePrefix

_FRAMES = ["{}"] * 30 + [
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


def known_words(labeller: Labeller) -> list[str]:
    """The meter's listed words and the language's frequent ones, most useful first."""
    frequent = top_n_list(labeller.language, _FREQUENT_WORDS)
    listed = [w for level in labeller.language.levels[:-1] for w in labeller.meter.words_at(level)]
    return list(dict.fromkeys(frequent[:12_000] + listed[:15_000] + frequent))


def make_drills(
    sentences: list[Sentence], count: int, labeller: Labeller, seed: int
) -> list[SentencePrefix]:
    """Stretches of real sentences with one word swapped, labelled afresh by the meter."""
    rng = random.Random(seed)
    words = known_words(labeller)
    foreign = top_n_list(next(each for each in Language if each is not labeller.language), 3000)
    hosts = [sentence for sentence in sentences if sentence.words]
    drills = []
    for host in tqdm(rng.choices(hosts, k=count), "Drilling", disable=None):
        at = rng.randrange(len(host.words))
        first, old = host.words[max(at - rng.randint(1, 8), 0)], host.words[at]
        last = host.words[min(at + rng.randint(0, 2), len(host.words) - 1)]
        # Squaring favours the commoner words.
        word = (
            rng.choice(foreign)
            if rng.random() < 0.04
            else words[int(len(words) * rng.random() ** 2)]
        )
        abandoned = rng.random() < 0.25
        word = word[: rng.randint(1, len(word))] if abandoned else word
        word = word.capitalize() if at == 0 or rng.random() < 0.08 else word
        before, after = host.text[first.start : old.start], host.text[old.end : last.end]
        text = before + rng.choice(_FRAMES).format(word) + after
        # A fragment at the very end is a word in progress, unless the text stops there.
        ended = (abandoned and not after) or rng.random() < 0.1
        drills.append(SentencePrefix(labeller.sentence(text), len(text) + ended, natural=False))
    return drills
