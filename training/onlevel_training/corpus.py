"""Reads the data, holds some out, and has the meter give every word a level."""

import random
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, chain
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from onlevel.errors import InvalidArgument
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Language
from onlevel_meter.meter import Meter
from onlevel_meter.sentences import split_sentences
from onlevel_meter.wordlists.corpus import MAX_CORPUS_BYTES, read_levelled
from onlevel_meter.wordlists.entries import LETTERS
from onlevel_meter.wordlists.tables import opened, read_text
from onlevel_training.recipe import Recipe

MAX_SENTENCE_CHARACTERS = 400
MIN_SENTENCES = 20

Group = list[tuple[str, int | None]]
"""The sentences of a dialogue or line, each with the rank that the data gives it, if any."""


class RankedWord(NamedTuple):
    start: int
    end: int
    rank: int


class Sentence(NamedTuple):
    text: str
    rank: int
    """The level that the data gives it, or else that of its hardest word."""
    words: list[RankedWord]


@dataclass(frozen=True)
class Labeller:
    meter: Meter
    language: Language

    def sentence(self, text: str, rank: int | None = None) -> Sentence:
        levels = self.language.levels
        # A missed word with no level, such as one in another script, is as hard as can be.
        words = [
            RankedWord(word.start, word.end, (word.level or levels[-1]).rank if word.missed else 0)
            for word in self.meter.score(text, Learner(levels[0])).words
        ]
        return Sentence(text, hardest(words) if rank is None else rank, words)


def hardest(words: list[RankedWord]) -> int:
    return max((word.rank for word in words), default=0)


def read_corpus(recipe: Recipe, labeller: Labeller) -> tuple[list[Sentence], list[Sentence]]:
    """Sentences to train on and to hold out. No dialogue or sentence is in both."""
    groups = [group for path in recipe.texts for group in _dialogues(path, recipe.language)]
    for path in recipe.labelled:
        groups += [[(text, level.rank)] for text, level in read_levelled(path, recipe.language)]
    # Repeats go before the shuffle, or the commonest sentences would crowd the held-out part.
    groups = list(_without_repeats(groups))
    random.Random(recipe.seed).shuffle(groups)

    ends = list(accumulate(map(len, groups), initial=0))
    held_out = ends[bisect_left(ends, min(recipe.held_out, ends[-1] // 10))]
    chosen = list(chain.from_iterable(groups))[: held_out + (recipe.max_sentences or ends[-1])]
    if not held_out or len(chosen) - held_out < MIN_SENTENCES:
        raise InvalidArgument(
            f"training needs {MIN_SENTENCES} different sentences besides a dialogue to hold out; "
            f"the data has {ends[-1]} sentences in {len(groups)} lines or dialogues"
        )
    sentences = [labeller.sentence(*each) for each in tqdm(chosen, "Measuring", disable=None)]
    return sentences[held_out:], sentences[:held_out]


def _without_repeats(groups: list[Group]) -> Iterator[Group]:
    seen: set[str] = set()
    for group in groups:
        ranks = {text[:MAX_SENTENCE_CHARACTERS]: rank for text, rank in group}
        if fresh := [(text, rank) for text, rank in ranks.items() if text not in seen]:
            seen.update(ranks)
            yield fresh


def _dialogues(path: Path, language: Language) -> Iterator[Group]:
    """A line is a text of its own, unless it starts with a dialogue's id and a tab."""
    with opened(path) as file:
        content = read_text(file, language, MAX_CORPUS_BYTES)
        sample = content[:: len(content) // 10_000 + 1]
        letters = {each: len(LETTERS[each].findall(sample)) for each in Language}
        if letters[language] < max(letters.values()):
            raise InvalidArgument(f"this is not {language.name.title()} text")
    dialogues = defaultdict(list)
    for number, line in enumerate(content.split("\n")):
        name, _, turn = line.strip().partition("\t")
        named = turn and " " not in name and name.isascii()
        dialogues[name if named else number] += split_sentences(turn if named else line)
    for sentences in filter(None, dialogues.values()):
        yield [(sentence, None) for sentence in sentences]
