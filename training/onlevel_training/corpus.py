"""Reads the corpus, splits off a held-out set, and labels every word with the level meter."""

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
"""The sentences of one dialogue or line, which stay on the same side of the held-out split.

Each comes with the rank of its level if the data file gives one.
"""


class RankedWord(NamedTuple):
    start: int
    end: int
    rank: int


class Sentence(NamedTuple):
    text: str
    rank: int
    """The level's rank (0 is easiest): from the data file, or else that of the hardest word."""
    words: list[RankedWord]


@dataclass(frozen=True)
class Labeller:
    meter: Meter
    language: Language

    def sentence(self, text: str, rank: int | None = None) -> Sentence:
        levels = self.language.levels
        # The meter gives some words no level. Those that it does not count as hard, such as names,
        # get the easiest level. The others, such as words in another script, get the hardest.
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
    """The training sentences and the held-out ones. No dialogue or sentence is in both."""
    groups = [group for path in recipe.texts for group in _dialogues(path, recipe.language)]
    for path in recipe.labelled:
        groups += [[(text, level.rank)] for text, level in read_levelled(path, recipe.language)]
    # Duplicates are removed before the shuffle. Otherwise the most frequent sentences would first
    # occur in the held-out set, which is taken from the front, and be over-represented there.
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
    """A CSV or TSV file is grouped by dialogue id. In any other file, each line is a group."""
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
    """Pairs of dialogue id and turn.

    The column with the most text is taken to hold the turns, and the first other column the ids.
    """
    sizes = Counter[int]()
    for row in rows[:1000]:
        sizes.update({column: len(text) for column, text in enumerate(row.cells)})
    turn = max(sizes, key=sizes.__getitem__, default=0)
    return [(cell(row, 0 if turn else 1) or row.number, cell(row, turn)) for row in rows]
