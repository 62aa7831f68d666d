"""Measures the level meter against people's judgements, and times it."""

import gc
import json
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from sudachipy import Dictionary
from wordfreq import top_n_list

from onlevel_eval.correlation import spearman
from onlevel_eval.difficulty import held_out_figures
from onlevel_eval.public_data import Figure, lines
from onlevel_importers.level_lists import read_level_lists
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Language, Level
from onlevel_meter.meter import Meter
from onlevel_meter.paper import PaperMeter
from onlevel_meter.report import Report

_NOT_CONTENT = ("助詞", "助動詞", "補助記号", "空白")
_BEGINNERS = {Language.JAPANESE: Learner(Level.N5), Language.ENGLISH: Learner(Level.A1)}
_CHAT = {
    Language.JAPANESE: "ja/corpora/real-persona-chat.tsv.gz",
    Language.ENGLISH: "en/corpora/topical-chat.txt.gz",
}


def figures(data: Path) -> Iterator[Figure]:
    meter = Meter()
    for language, learner in _BEGINNERS.items():
        seconds = _seconds(partial(meter.score, "", learner))
        yield Figure(f"{language.name.title()}: seconds to load", seconds)
    yield from accuracy(meter, data)
    yield from _reading_speed(data)
    for language in Language:
        yield from _predicting_speed(meter, data, language)


def accuracy(meter: Meter, data: Path) -> Iterator[Figure]:
    study = [json.loads(line) for line in lines(data / "ja/learner-study.jsonl")]

    def score(text: str, level: Level) -> Report:
        return meter.score(text, Learner(level))

    yield Figure("F1 on learners' marks", content_word_f1(study, score), "≥ 0.52")
    for learner in sorted({row["learner"] for row in study}):
        own_rows = [row for row in study if row["learner"] == learner]
        yield Figure(f"  learner {learner}", content_word_f1(own_rows, score))
    paper = PaperMeter(read_level_lists(data / "ja/word-lists/paper"))
    yield Figure("F1 of the paper's TMR", content_word_f1(study, paper.score), "0.38")

    for language in reversed(Language):
        yield from held_out_figures(meter, data, language)
    beginners = [row for row in study if row["level"] == "N5"]
    pairs = [(score(row["text"], Level.N5).difficulty, not row["understood"]) for row in beginners]
    yield Figure("Spearman of difficulty, replies not understood at N5", spearman(pairs))


def content_word_f1(study: list[dict[str, Any]], score: Callable[[str, Level], Report]) -> float:
    """The F1 of the meter's missed words against the content words that learners marked as hard.

    The unit is a Sudachi mode C token, which counts as flagged if it starts inside a missed word.
    """
    tokenizer = Dictionary().tokenizer()
    counts: Counter[tuple[bool, bool]] = Counter()
    for row in study:
        words = score(row["text"], Level(row["level"])).words
        flagged = {at for word in words if word.missed for at in range(word.start, word.end)}
        counts.update(
            (token.begin() in flagged, token.dictionary_form() in row["hard_tokens"])
            for token in tokenizer.tokenize(row["text"])
            if token.part_of_speech()[0] not in _NOT_CONTENT
        )
    agreed = 2 * counts[True, True]
    return agreed / (agreed + counts[True, False] + counts[False, True])


def _reading_speed(data: Path) -> Iterator[Figure]:
    meter, learner = Meter(), _BEGINNERS[Language.JAPANESE]
    meter.score("", learner)
    tokenizer = Dictionary().tokenizer()

    def bare_sudachi(turns: list[str]) -> object:
        return [
            (t.begin(), t.end(), t.dictionary_form(), t.reading_form(), t.part_of_speech())
            for turn in turns
            for t in tokenizer.tokenize(turn)
        ]

    def as_one_text(turns: list[str]) -> object:
        return meter.score("\n".join(turns), learner)

    def turn_by_turn(turns: list[str]) -> object:
        return [meter.score(turn, learner) for turn in turns]

    # The jobs are interleaved batch by batch, so that background load affects them equally.
    turns = _chat(data, Language.JAPANESE, 50_000)
    batches = [turns[start : start + 1000] for start in range(0, len(turns), 1000)]
    jobs = (as_one_text, bare_sudachi, as_one_text, turn_by_turn)
    times = [[_seconds(partial(job, batch)) for job in jobs] for batch in batches]
    first_reading, bare, second_reading, by_turn = np.sum(times, axis=0)
    characters = sum(map(len, turns))
    yield Figure("Japanese: thousand characters a second", characters / first_reading / 1e3)
    yield Figure("  over bare Sudachi's speed", bare / first_reading, "≥ 0.5")
    yield Figure("  the same, with every word seen before", bare / second_reading)
    yield Figure("  and with a call for each chat turn", bare / by_turn)
    # A full collection is charged to whichever job it falls in, so those ratios vary by a fifth.
    meter = Meter()
    meter.score("", learner)
    gc.disable()
    times = [[_seconds(partial(job, batch)) for job in jobs[:2]] for batch in batches]
    gc.enable()
    first_reading, bare = np.sum(times, axis=0)
    yield Figure("  as one text, with no garbage collection", bare / first_reading, "≥ 0.5")
    growth = [
        _seconds(partial(as_one_text, batch * 10)) / _seconds(partial(as_one_text, batch))
        for batch in batches[:5]
    ]
    yield Figure("  time for ten times the text", float(np.median(growth)), "10")


def _predicting_speed(meter: Meter, data: Path, language: Language) -> Iterator[Figure]:
    name, learner = language.name.title(), _BEGINNERS[language]
    step = 2 if language is Language.JAPANESE else 4
    calls = [
        (turn[:at], [turn[at : at + length] for length in range(1, 5)])
        for turn in _chat(data, language, 500)
        for at in range(0, len(turn), step)
    ]
    meter.added_misses("", ["あ", "b"], learner)
    for label in (f"{name}: µs to judge a continuation, four a call", "  every word seen before"):
        seconds = _seconds(lambda: [meter.added_misses(*call, learner) for call in calls])
        yield Figure(label, seconds / len(calls) / 4 * 1e6)
    words = top_n_list(language.value, 30_000)
    indexes: list[object] = []
    seconds = _seconds(lambda: indexes.append(meter.index(language, words)))
    yield Figure(f"{name}: seconds to index 30,000 words", seconds)
    seconds = _seconds(lambda: meter.index(language, words[1:], words[:1]))
    yield Figure("  and again with one of them marked as unknown", seconds)


def _seconds(job: Callable[[], object]) -> float:
    started = time.process_time()
    job()
    return time.process_time() - started


def _chat(data: Path, language: Language, turns: int) -> list[str]:
    return [line.split("\t")[-1] for line in islice(lines(data / _CHAT[language]), turns)]
