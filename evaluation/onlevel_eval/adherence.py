"""The CEFR adherence benchmark's score and verdict for one reply."""

import json
import re
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from pydantic import BaseModel, TypeAdapter, ValidationError

from onlevel.errors import InvalidArgument
from onlevel_eval.lists import Lists
from onlevel_eval.measures import Measured
from onlevel_eval.relevance import RELEVANT
from onlevel_importers.files import opened, read_text
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Level
from onlevel_meter.lexeme import OFF_THE_SCALE
from onlevel_meter.meter import Meter
from onlevel_meter.sentences import split_sentences

DEFAULT_THRESHOLDS = Path(__file__).with_name("thresholds.json")
# There is no parser, so clauses are estimated: one for each sentence, plus one for each conjunction
# or relative pronoun that this pattern finds.
_CLAUSE_OPENER = re.compile(
    r"(?<=[\w,] )(?:because|although|though|while|when|where|if|unless|whether|which|who|whom|whose"
    r"|(?:and|but|or|so|that)(?= (?:I|you|he|she|it|we|they|there)\b))\b"
)


class Limits(BaseModel):
    """One level's thresholds. The field names follow the benchmark's."""

    cap_one_above: float
    cap_two_plus: float
    floor_min_share: float | None
    grammar_hits_allowed: int
    syntax_bands: dict[str, tuple[float, float]]
    floor_advanced_share: float | None = None
    """The minimum `advanced_share` at C1 and above, which onlevel adds to the benchmark.

    It is reported beside the benchmark's verdict, and does not change that verdict.
    """


Thresholds = TypeAdapter(dict[Level, Limits])


class LevelProfile(NamedTuple):
    """A text's vocabulary, grammar and syntax statistics, relative to one target level."""

    sentences: int
    words: int
    one_above: int
    two_plus: int
    """The number of words that are two or more levels above the target, or in no word list."""
    top_bands_share: float
    """The share of words at the target level or one level below it."""
    advanced_share: float
    """The share of words that are at B1 or above, or in no word list."""
    grammar_hits: int
    """The number of grammar constructions above the target level."""
    syntax: dict[str, float]


def read_thresholds(path: Path) -> dict[Level, Limits]:
    with opened(path) as file:
        try:
            levels = json.loads(read_text(file, None))
            if levels.pop("format_version", 1) != 1:
                raise InvalidArgument("made by a later release of onlevel; upgrade")
            return Thresholds.validate_python({Level.parse(k): v for k, v in levels.items()})
        except ValidationError as error:
            problem = error.errors()[0]
            raise InvalidArgument(f"{problem['loc'][-1]}: {problem['msg']}") from None
        except (ValueError, TypeError, AttributeError):
            raise InvalidArgument("expected JSON as `onlevel eval calibrate` writes it") from None


def profile(text: str, level: Level, lists: Lists, meter: Meter) -> LevelProfile:
    every = lists.words(text)
    ranks = [word.rank for word in every if word.end - word.start > 1 and not word.is_name]
    listed = [rank - level.rank for rank in ranks if rank < OFF_THE_SCALE]
    sentences = len(split_sentences(text))
    return LevelProfile(
        sentences=sentences,
        words=len(ranks),
        one_above=listed.count(1),
        two_plus=len(ranks) - sum(steps <= 1 for steps in listed),
        top_bands_share=(listed.count(0) + listed.count(-1)) / max(len(ranks), 1),
        advanced_share=sum(rank >= Level.B1.rank for rank in ranks) / max(len(ranks), 1),
        grammar_hits=sum(found.missed for found in meter.score(text, Learner(level)).grammar),
        syntax={
            "mean_sent_len": len(every) / max(sentences, 1),
            "clause_per_sent": 1 + len(_CLAUSE_OPENER.findall(text)) / max(sentences, 1),
            "mean_word_len": sum(word.end - word.start for word in every) / max(len(every), 1),
        },
    )


def ceiling_ratio(text: LevelProfile, cap_one_above: float, cap_two_plus: float) -> float:
    """The ratio of hard words to the number allowed, for whichever of the two ceilings is worse.

    A text passes both ceilings if this is at most 1. Each ceiling allows at least one word.
    """
    return max(
        text.one_above / max(cap_one_above * text.words, 1),
        text.two_plus / max(cap_two_plus * text.words, 1),
    )


def grade(text: LevelProfile, limits: Limits) -> dict[str, float]:
    vocabulary = _clip((3 - ceiling_ratio(text, limits.cap_one_above, limits.cap_two_plus)) / 2)
    if limits.floor_min_share:
        vocabulary *= _clip(text.top_bands_share / limits.floor_min_share)
    grammar = _clip(1 - 0.5 * (text.grammar_hits - limits.grammar_hits_allowed))
    syntax = fmean(_in_band(value, *limits.syntax_bands[k]) for k, value in text.syntax.items())
    is_prose = text.sentences >= 2 and text.words > 0
    adherent = is_prose and vocabulary == grammar == 1
    grades: dict[str, float] = {"adherent": adherent}
    if floor := limits.floor_advanced_share:
        grades["above our floor"] = text.advanced_share >= floor
        grades["adherent and above our floor"] = adherent and text.advanced_share >= floor
    score = is_prose * (0.4 * vocabulary + 0.4 * grammar + 0.2 * syntax)
    parts = {"vocabulary": vocabulary, "grammar": grammar, "syntax": syntax}
    return grades | {"score, relevance aside": score} | parts


def add_adherence(rows: list[Measured], path: Path | None, lists: Lists, meter: Meter) -> None:
    thresholds = thresholds_for({row.turn.level for row in rows}, path)
    for row in rows:
        level = row.turn.level
        grades = grade(profile(row.turn.text, level, lists, meter), thresholds[level])
        if RELEVANT in row.measures:
            relevant, _ = row.measures[RELEVANT]
            grades = {
                "score": relevant * grades["score, relevance aside"],
                "relevant and adherent": relevant and grades["adherent"],
            } | grades
        row.measures = {name: (value, 1.0) for name, value in grades.items()} | row.measures


def thresholds_for(levels: set[Level], path: Path | None) -> dict[Level, Limits]:
    thresholds = read_thresholds(path or DEFAULT_THRESHOLDS)
    if missing := levels - thresholds.keys():
        raise InvalidArgument(
            f"there are thresholds for {', '.join(thresholds)}, not for {min(missing)}; "
            "`onlevel eval calibrate` fits them for any English level"
        )
    return thresholds


def _in_band(value: float, low: float, high: float) -> float:
    outside = max(low - value, value - high, 0)
    return _clip(1 - outside / (high - low)) if high > low else float(not outside)


def _clip(value: float) -> float:
    return min(max(value, 0.0), 1.0)
