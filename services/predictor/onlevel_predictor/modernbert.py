"""The `modernbert` predictor: scores candidates with a classifier, batched and cached."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from cachetools import LRUCache
from threadpoolctl import threadpool_limits

from onlevel.errors import InvalidArgument, OnlevelError
from onlevel.v1.predictor_pb2 import PredictRequest, PredictResponse
from onlevel_meter.levels import Level
from onlevel_predictor.classifier import Classifier, at_or_below
from onlevel_predictor.encoder import Text
from onlevel_predictor.text_pairs import text_pairs
from onlevel_runtime.batching import Batcher
from onlevel_runtime.models import TORCH_THREAD

BATCH_TEXTS = 256
CACHED_TEXTS = 20_000
# Fusion multiplies scores by λ / (1 - λ), which is 4 at the default λ = 0.8. This weight cancels
# that factor, so the look-ahead enters the fused logit as a plain log-probability.
LOOK_AHEAD_WEIGHT = 0.25


class _TextScores(NamedTuple):
    """The classifier's results for one text.

    Each list has one entry per level, so one forward pass serves learners of every level.
    """

    logits: list[float]
    written: list[float]
    """Log-probability that the words so far are at or below the level, floored for each word."""
    ahead: list[float]
    """Weighted log-probability that the words still to come are at or below the level.

    For a classifier that is not per-token, this holds its only output, and `written` is 0.
    """


class ModernBert:
    def __init__(self, classifier: Classifier, word_floor: float) -> None:
        self._classifier = classifier
        self._word_floor = word_floor
        thread = (
            ThreadPoolExecutor(1, initializer=_use_one_core) if classifier.tiny else TORCH_THREAD
        )
        self._batcher = Batcher(self._score_batch, BATCH_TEXTS, thread)
        self._cache = LRUCache[Text, _TextScores](CACHED_TEXTS)

    async def predict(
        self, request: PredictRequest, level: Level, candidates: list[str]
    ) -> PredictResponse:
        column = self._column(level, exact=request.raw_logits)
        pairs = text_pairs(request.prefix, candidates, level.language)
        response = PredictResponse()
        if request.raw_logits:
            scored = await self._score_texts({pair.after for pair in pairs}, request, response)
            response.scores.extend(scored[pair.after].logits[column] for pair in pairs)
        else:
            scored = await self._score_texts({t for pair in pairs for t in pair}, request, response)
            response.scores.extend(_candidate_score(scored[a], scored[b], column) for a, b in pairs)
        return response

    def _column(self, level: Level, exact: bool) -> int:
        levels = self._classifier.levels
        column = sum(each.rank <= level.rank for each in levels) - 1
        if column < 0 or (exact and level not in levels):
            raise InvalidArgument(f"level: the predictor's checkpoint has only {', '.join(levels)}")
        return column

    async def _score_texts(
        self, texts: set[Text], request: PredictRequest, response: PredictResponse
    ) -> dict[Text, _TextScores]:
        """Scores each text through the cache, and puts cache and batch statistics in `response`."""
        cache = {} if request.bypass_cache else self._cache
        scored = {text: cache[text] for text in texts if text in cache}
        response.cached_texts = len(scored)
        if missing := sorted(texts - scored.keys()):
            done = await self._batcher.submit(missing, len(missing))
            response.queue_ms, response.batch_size = done.queue_ms, done.batch_size
            response.computed_texts = len(missing)
            for text, text_scores in zip(missing, done.result, strict=True):
                if text_scores is None:
                    raise OnlevelError("the predictor's output is not a number; try float32")
                scored[text] = cache[text] = text_scores
        return scored

    def _score_batch(self, jobs: list[list[Text]]) -> list[list[_TextScores | None]]:
        texts = list(dict.fromkeys(text for job in jobs for text in job))
        scored = dict(
            zip(texts, self._scores_from_logits(self._classifier.logits(texts)), strict=True)
        )
        return [[scored[text] for text in job] for job in jobs]

    def _scores_from_logits(self, outputs: list[np.ndarray]) -> list[_TextScores | None]:
        ends = np.cumsum([len(rows) for rows in outputs])
        firsts, lasts = np.append(0, ends[:-1]), ends - 1
        logits = np.concatenate(outputs)
        is_finite = np.isfinite(logits)
        finite = np.logical_and.reduceat(is_finite.all(1), firsts)
        log_probs = at_or_below(np.where(is_finite, logits, 0))
        # The floor applies to each word, not to their sum. An earlier hard word then adds the same
        # amount before and after a candidate and cancels out, so later words are still penalised.
        words = np.maximum(log_probs, self._word_floor)
        words[firsts] = words[lasts] = 0
        ahead = log_probs[lasts] * (LOOK_AHEAD_WEIGHT if self._classifier.per_token else 1)
        figures = logits[firsts].tolist(), np.add.reduceat(words, firsts).tolist(), ahead.tolist()
        return [
            _TextScores(*each) if ok else None for ok, *each in zip(finite, *figures, strict=True)
        ]


def _use_one_core() -> None:
    """Limits the calling thread to one OpenMP thread.

    `torch.set_num_threads` would also slow down an LLM in the same process.
    """
    # Torch initialises a thread's limit lazily, which would overwrite ours. Reading the limit first
    # makes that happen now.
    torch.get_num_threads()
    threadpool_limits(1, "openmp")


def _candidate_score(before: _TextScores, after: _TextScores, column: int) -> float:
    """The drop in log-probability that a candidate causes, as a score of at most 0.

    The two terms are clipped separately. Otherwise a hard word that brings the sentence closer to
    its end could offset its own penalty with a better look-ahead.
    """
    written = after.written[column] - before.written[column]
    return min(written, 0) + min(after.ahead[column] - before.ahead[column], 0)
