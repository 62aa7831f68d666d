"""Reads the data, holds some out, and has the meter give every word a level."""

import random
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, chain
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from onlevel.errors import InvalidArgument
from onlevel_importers.corpus import MAX_CORPUS_BYTES, read_levelled
from onlevel_importers.entries import LETTERS
from onlevel_importers.files import opened, read_text
from onlevel_importers.sheet import cell
from onlevel_importers.tables import Row, split_rows
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Language
from onlevel_meter.meter import Meter
from onlevel_meter.sentences import split_sentences
from onlevel_training.recipe import TrainingRecipe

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
        # With no level, a word is either free, as names are, or in another script and hardest.
        words = [
            RankedWord(word.start, word.end, (word.level or levels[-1 if word.missed else 0]).rank)
            for word in self.meter.score(text, Learner(levels[0])).words
        ]
        return Sentence(text, hardest(words) if rank is None else rank, words)


def hardest(words: list[RankedWord]) -> int:
    return max((word.rank for word in words), default=0)


def read_corpus(
    recipe: TrainingRecipe, labeller: Labeller
) -> tuple[list[Sentence], list[Sentence]]:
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
    """A table holds dialogues' ids and turns. In any other file each line stands alone."""
    with opened(path) as file:
        content = read_text(file, language, MAX_CORPUS_BYTES)
        sample = content[:: len(content) // 10_000 + 1]
        letters = {each: len(LETTERS[each].findall(sample)) for each in Language}
        if letters[language] < max(letters.values()):
            raise InvalidArgument(f"this is not {language.name.title()} text")
        is_table = {".csv", ".tsv"} & {suffix.lower() for suffix in path.suffixes}
        turns = _turns(split_rows(content)) if is_table else enumerate(content.split("\n"))
    dialogues = defaultdict[str | int, list[str]](list)
    for name, turn in turns:
        dialogues[name] += split_sentences(turn)
    for sentences in filter(None, dialogues.values()):
        yield [(sentence, None) for sentence in sentences]


def _turns(rows: list[Row]) -> list[tuple[str | int, str]]:
    """The column with the most text holds the turns, and the first other one the ids."""
    sizes = Counter[int]()
    for row in rows[:1000]:
        sizes.update({column: len(text) for column, text in enumerate(row.cells)})
    turn = max(sizes, key=sizes.__getitem__, default=0)
    return [(cell(row, 0 if turn else 1) or row.number, cell(row, turn)) for row in rows]
