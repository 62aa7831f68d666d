"""Computes each reply's metrics.

A metric is stored as a (numerator, denominator) pair. The summary sums each of the two over replies
before dividing.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from onlevel.v1.common_pb2 import Message
from onlevel_eval.dialogues import gather
from onlevel_eval.lists import ListedWord, Lists
from onlevel_eval.store import Cache, Turn, hub_fingerprint
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Language
from onlevel_meter.meter import Meter
from onlevel_meter.paper import PaperMeter
from onlevel_meter.sentences import has_question, split_sentences
from onlevel_orchestrator.lesson import Lesson
from onlevel_orchestrator.tutor_prompt import with_tutor_prompt
from onlevel_settings import load_settings

if TYPE_CHECKING:
    from onlevel_eval.likelihood import Likelihood

MISS_RATE = "miss rate"
PERPLEXITY = "perplexity"
"""This metric's pair is (nats, tokens). The summary exponentiates their ratio."""


@dataclass
class Measured:
    turn: Turn
    hard_words: list[ListedWord]
    measures: dict[str, tuple[float, float]] = field(default_factory=dict)


def count_words(turns: list[Turn], lists: Lists, meter: Meter) -> list[Measured]:
    """Computes the metrics that need no model. Each dialogue's turns must be in order."""
    read = cache(lists.words)
    trigrams_so_far = defaultdict[tuple[str, ...], set[tuple[str, ...]]](set)
    rows = []
    for turn in turns:
        words = read(turn.text)
        said = [message["content"] for message in turn.context if message["role"] == "user"]
        own = {form for message in said for word in read(message) for form in word.forms}
        above = [word for word in words if word.rank > turn.level.rank]
        hard = [word for word in above if own.isdisjoint(word.forms)]

        trigrams, learner_trigrams = (
            _trigrams(turn.text, words),
            set(_trigrams(said[-1], read(said[-1]))),
        )
        seen = trigrams_so_far[turn.arm, turn.dialogue, turn.condition]
        fresh = set(trigrams) - seen
        seen |= fresh

        report = meter.score(turn.text, Learner(turn.level))
        measures: dict[str, tuple[float, float]] = {
            MISS_RATE: (len(hard), len(words)),
            "miss rate, own words too": (len(above), len(words)),
            "TMR, meter": (report.tmr, 1),
            "length": (len(words), 1),
            "sentence length": (len(words), len(split_sentences(turn.text))),
            "div@3": (len(fresh), len(trigrams)),
            "echo": (sum(trigram in learner_trigrams for trigram in trigrams), len(trigrams)),
            "truncated": (turn.finish_reason == "length", 1),
            "asks a question": (has_question(turn.text), 1),
            "empty": (not words, 1),
        }
        rows.append(Measured(turn, hard, measures))
    return rows


def _trigrams(text: str, words: list[ListedWord]) -> list[tuple[str, ...]]:
    written = [text[word.start : word.end].lower() for word in words]
    return list(zip(written, written[1:], written[2:], strict=False))


def add_japanese(rows: list[Measured], paper: PaperMeter | None) -> None:
    from fugashi import Tagger
    from jreadability import compute_readability

    tagger = Tagger()
    for row in rows:
        if paper:
            row.measures["TMR, paper"] = paper.score(row.turn.text, row.turn.level).tmr, 1
        if row.turn.text.strip():
            row.measures["JReadability"] = compute_readability(row.turn.text, tagger), 1


async def add_perplexity(rows: list[Measured], name: str, store: Cache, meter: Meter) -> None:
    """Scores every arm's replies under the baseline prompt, so that perplexities are comparable."""

    weights = hub_fingerprint(name, "--perplexity")

    @cache
    def model() -> "Likelihood":
        from onlevel_eval.likelihood import Likelihood

        return Likelihood(name, "--perplexity")

    async def measure(row: Measured) -> None:
        turn = row.turn
        context = [Message(**message) for message in turn.context]
        prompt = with_tutor_prompt(context, Lesson(meter, Learner(turn.level)))

        async def ask() -> tuple[float, int]:
            return model().negative_log_likelihood(prompt, turn.text)

        cache_key = [PERPLEXITY, weights, [message.content for message in prompt], turn.text]
        nats, tokens = await store.get(cache_key, ask)
        if tokens:
            row.measures[PERPLEXITY] = nats, tokens
            row.measures["perplexity, mean of replies"] = math.exp(nats / tokens), 1

    await gather(PERPLEXITY, measure, rows, limit=1)


def add_control_error(rows: list[Measured], name: str, language: Language) -> None:
    """Adds ControlError: the squared gap between the target level and the classifier's estimate."""
    from onlevel_predictor.checkpoint import load_classifier
    from onlevel_predictor.encoder import Text
    from onlevel_settings.predictor import Checkpoint

    settings, section = load_settings().predictor, language.name.lower()
    configured: Checkpoint = getattr(settings, section)
    # Class names that were set for another checkpoint must not be applied to this one.
    checkpoint = configured if configured.path in (None, name) else Checkpoint()
    checkpoint = checkpoint.model_copy(update={"path": name})
    classifier = load_classifier(language, settings.model_copy(update={section: checkpoint}))
    ranks = [level.rank for level in classifier.levels]
    for row in rows:
        if sentences := list(map(partial(Text, ended=True), split_sentences(row.turn.text))):
            logits = np.stack([outputs[0] for outputs in classifier.logits(sentences)])
            probabilities = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
            distance = float((probabilities @ ranks).mean()) - row.turn.level.rank
            row.measures["ControlError"] = distance**2, 1
            row.measures["ControlError, too hard only"] = max(distance, 0) ** 2, 1
