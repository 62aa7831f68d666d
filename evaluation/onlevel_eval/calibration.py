"""Fits the adherence thresholds to text labelled with CEFR levels, and validates them.

The fitting method is the adherence benchmark's.
"""

import json
import random
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np

from onlevel.errors import InvalidArgument
from onlevel_eval.adherence import LevelProfile, Limits, ceiling_ratio, grade, profile
from onlevel_eval.lists import Lists
from onlevel_eval.store import FORMAT_VERSION
from onlevel_importers.corpus import read_levelled
from onlevel_importers.files import naming
from onlevel_meter.levels import Language, Level
from onlevel_meter.meter import Meter
from onlevel_meter.sentences import split_sentences

PASSAGES_PER_LEVEL = 300
FEWEST_SENTENCES = 15
FEWEST_WORDS = 20
PASS_SHARE = 0.9


class Calibration:
    def __init__(self, lists: Path | None) -> None:
        self._meter = Meter()
        self._lists = Lists(lists, Language.ENGLISH, self._meter)

    def fit(self, corpus: Path, out: Path) -> dict[Level, Limits]:
        fitted = {
            level: fit_limits(level, texts)
            for level, passages in _passages(corpus).items()
            if (texts := self._profiles(passages, level))
        }
        if not fitted:
            raise InvalidArgument(
                f"{corpus}: no level has {FEWEST_SENTENCES} sentences that make passages "
                f"of {FEWEST_WORDS} words"
            )
        content = {level.value: limits.model_dump() for level, limits in fitted.items()}
        with naming(str(out)), out.open("x", encoding="utf-8") as file:
            json.dump({"format_version": FORMAT_VERSION} | content, file, indent=1)
        return fitted

    def validate(self, corpus: Path, fitted: dict[Level, Limits]) -> dict[str, dict[str, str]]:
        """For each verdict and each level of text, the share of passages that pass."""
        table = defaultdict[str, dict[str, str]](dict)
        for actual, passages in _passages(corpus).items():
            for target, limits in fitted.items():
                grades = [grade(text, limits) for text in self._profiles(passages, target)]
                for name, value in grades[0].items() if grades else ():
                    if isinstance(value, bool):
                        share = fmean(each[name] for each in grades)
                        table[f"{target} {name}"][f"{actual} text"] = f"{share:.0%}"
        if not table:
            raise InvalidArgument(f"{corpus}: too little text at every level")
        return table

    def _profiles(self, passages: list[str], target: Level) -> list[LevelProfile]:
        texts = (profile(passage, target, self._lists, self._meter) for passage in passages)
        return [text for text in texts if text.words >= FEWEST_WORDS]


def fit_limits(level: Level, texts: list[LevelProfile]) -> Limits:
    rates = [(text.one_above / text.words, text.two_plus / text.words) for text in texts]
    caps = np.percentile(rates, 90, axis=0)
    # The loop is bounded because a cap of zero never grows when it is multiplied.
    for _ in range(100):
        if fmean(ceiling_ratio(text, *caps) <= 1 for text in texts) >= PASS_SHARE:
            break
        caps *= 1.05
    floor, advanced = np.percentile([(t.top_bands_share, t.advanced_share) for t in texts], 10, 0)
    return Limits(
        cap_one_above=caps[0],
        cap_two_plus=caps[1],
        floor_min_share=None if level is Level.A1 else floor,
        floor_advanced_share=advanced if level.rank >= Level.C1.rank else None,
        grammar_hits_allowed=np.percentile([t.grammar_hits for t in texts], 90, method="higher"),
        syntax_bands={
            name: tuple(np.percentile([text.syntax[name] for text in texts], [5, 95]))
            for name in texts[0].syntax
        },
    )


def _passages(corpus: Path) -> dict[Level, list[str]]:
    """For each level, randomly sampled passages of three to five consecutive sentences."""
    sentences = defaultdict[Level, list[str]](list)
    for text, level in read_levelled(corpus, Language.ENGLISH):
        sentences[level] += split_sentences(text)
    rng = random.Random(13)

    def passage(pool: list[str]) -> str:
        size = rng.randint(3, 5)
        start = rng.randint(0, len(pool) - size)
        return "\n".join(pool[start : start + size])

    return {
        level: list(dict.fromkeys(passage(sentences[level]) for _ in range(PASSAGES_PER_LEVEL)))
        for level in Language.ENGLISH.levels
        if len(sentences[level]) >= FEWEST_SENTENCES
    }
