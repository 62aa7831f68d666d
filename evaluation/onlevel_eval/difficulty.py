"""Fits the weights and cuts of the meter's `difficulty`, and measures them on held-out text."""

import csv
import json
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import numpy as np
from numpy.typing import NDArray

from onlevel_eval.correlation import spearman
from onlevel_eval.public_data import Figure, lines
from onlevel_meter.difficulty import Difficulty
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Language, Level
from onlevel_meter.meter import Meter
from onlevel_meter.sentences import split_sentences

_CORPORA = {Language.ENGLISH: "CEFR-SP dev", Language.JAPANESE: "jpWaC held out"}
# These index `Difficulty.features`. jpWaC's labels come from word lists, so a free fit to it makes
# longer sentences easier. Length and grammar take their weights from people's English ratings.
_FROM_ENGLISH, _FROM_JPWAC = [1, 3], [0, 2, 5]

_Array = NDArray[np.float64]


def held_out_figures(meter: Meter, data: Path, language: Language) -> Iterator[Figure]:
    learner = Learner(language.levels[0])
    texts, ratings = zip(*_rated(data, language, held_out=True), strict=True)
    reports = [meter.score(text, learner) for text in texts]
    pairs = [(report.difficulty, mean(own)) for report, own in zip(reports, ratings, strict=True)]
    yield Figure(f"Spearman of difficulty, {_CORPORA[language]}", spearman(pairs))
    levels = [[(report.difficulty_level or learner.level).rank + 1] for report in reports]
    errors = abs(np.array(levels) - ratings)
    yield Figure("  difficulty_level is the rating", (errors == 0).mean())
    yield Figure("  or within one level of it", (errors <= 1).mean())
    [(_, commonest)] = Counter(np.ravel(ratings)).most_common(1)
    yield Figure("  always saying the commonest level is right", commonest / errors.size)
    if language is Language.ENGLISH:
        yield Figure("  the two raters agree", mean(first == second for first, second in ratings))
        return
    easier = [
        meter.score(row["reference"], learner).difficulty
        < meter.score(row["text"], learner).difficulty
        for row in map(json.loads, lines(data / "ja/rewriting/matcha.jsonl"))
    ]
    yield Figure("MATCHA: the expert's rewrite is the easier", mean(easier))


def fitted(meter: Meter, data: Path) -> Iterator[tuple[str, _Array]]:
    features, ratings = _training_set(meter, data, Language.ENGLISH)
    english = np.linalg.lstsq(features, ratings.mean(axis=1))[0]
    yield "English weights", english
    # These cuts give each level the share of the sentences that the raters gave it.
    shares = [(ratings <= rating).mean() for rating in range(1, len(Language.ENGLISH.levels))]
    yield "English cuts", np.quantile(features @ english, shares)

    features, ratings = _training_set(meter, data, Language.JAPANESE)
    weights, ratings = np.zeros_like(english), ratings[:, 0]
    weights[_FROM_ENGLISH] = english[_FROM_ENGLISH]
    rest = ratings - features @ weights
    weights[_FROM_JPWAC] = np.linalg.lstsq(features[:, _FROM_JPWAC], rest)[0]
    yield "Japanese weights", weights
    # The cuts lie midway between the levels' medians. The corpus lacks N3 and N1, so the levels
    # from N4 up are taken to be evenly spaced.
    n5, n4, n2 = (np.median((features @ weights)[ratings == rating]) for rating in (1, 2, 4))
    medians = np.array([n5, *(n4 + (n2 - n4) / 2 * np.arange(4))])
    yield "Japanese cuts", (medians[:-1] + medians[1:]) / 2


def _training_set(meter: Meter, data: Path, language: Language) -> tuple[_Array, _Array]:
    rows = []
    for text, ratings in _rated(data, language, held_out=False):
        difficulty = Difficulty(language)
        difficulty.add(*meter.reader(language).read(text + "\n"), len(split_sentences(text)))
        if features := difficulty.features():
            rows.append((features, ratings))
    return np.array([row[0] for row in rows]), np.array([row[1] for row in rows], float)


def _rated(data: Path, language: Language, held_out: bool) -> Iterator[tuple[str, list[int]]]:
    """Each sentence with its levels, one from each rater, counting from 1."""
    if language is Language.ENGLISH:
        path = data / "en/cefr-sp" / ("dev.tsv" if held_out else "train.tsv")
        for text, *ratings in csv.reader(lines(path), delimiter="\t", quoting=csv.QUOTE_NONE):
            yield text, list(map(int, ratings))
        return
    for line in lines(data / "ja/corpora/jpwac-levels.tsv.gz"):
        level, text = line.split("\t")
        if (zlib.crc32(text.encode()) % 10 == 0) == held_out:
            yield text, [Level(level).rank + 1]
