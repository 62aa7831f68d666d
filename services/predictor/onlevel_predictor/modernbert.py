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
# Fusion multiplies scores by 4 at λ = 0.8, which brings the look-ahead back to its true odds.
LOOK_AHEAD_WEIGHT = 0.25


class _Verdict(NamedTuple):
    """A text's figures by level. One forward pass serves learners of every level."""

    logits: list[float]
    written: list[float]
    """Log-probability that the words so far are at or below the level."""
    ahead: list[float]
    """The same for what is still to come."""


class ModernBert:
    def __init__(self, classifier: Classifier, word_floor: float) -> None:
        self._classifier = classifier
        self._word_floor = word_floor
        thread = (
            ThreadPoolExecutor(1, initializer=_use_one_core) if classifier.tiny else TORCH_THREAD
        )
        self._batcher = Batcher(self._judge_batch, BATCH_TEXTS, thread)
        self._cache = LRUCache[Text, _Verdict](CACHED_TEXTS)

    async def predict(
        self, request: PredictRequest, level: Level, candidates: list[str]
    ) -> PredictResponse:
        column = self._column(level, exact=request.raw_logits)
        taken = text_pairs(request.prefix, candidates, level.language)
        response = PredictResponse()
        if request.raw_logits:
            verdicts = await self._judge({step.after for step in taken}, request, response)
            response.scores.extend(verdicts[step.after].logits[column] for step in taken)
        else:
            verdicts = await self._judge({t for step in taken for t in step}, request, response)
            response.scores.extend(_harm(verdicts[a], verdicts[b], column) for a, b in taken)
        return response

    def _column(self, level: Level, exact: bool) -> int:
        levels = self._classifier.levels
        column = sum(each.rank <= level.rank for each in levels) - 1
        if column < 0 or (exact and level not in levels):
            raise InvalidArgument(f"level: the predictor's checkpoint has only {', '.join(levels)}")
        return column

    async def _judge(
        self, texts: set[Text], request: PredictRequest, response: PredictResponse
    ) -> dict[Text, _Verdict]:
        """A verdict for each text. What it took goes into `response`."""
        cache = {} if request.bypass_cache else self._cache
        verdicts = {text: cache[text] for text in texts if text in cache}
        response.cached_texts = len(verdicts)
        if missing := sorted(texts - verdicts.keys()):
            done = await self._batcher.submit(missing, len(missing))
            response.queue_ms, response.batch_size = done.queue_ms, done.batch_size
            response.computed_texts = len(missing)
            for text, verdict in zip(missing, done.result, strict=True):
                if verdict is None:
                    raise OnlevelError("the predictor's output is not a number; try float32")
                verdicts[text] = cache[text] = verdict
        return verdicts

    def _judge_batch(self, jobs: list[list[Text]]) -> list[list[_Verdict | None]]:
        texts = list(dict.fromkeys(text for job in jobs for text in job))
        verdicts = dict(zip(texts, self._verdicts(self._classifier.logits(texts)), strict=True))
        return [[verdicts[text] for text in job] for job in jobs]

    def _verdicts(self, outputs: list[np.ndarray]) -> list[_Verdict | None]:
        ends = np.cumsum([len(rows) for rows in outputs])
        firsts, lasts = np.append(0, ends[:-1]), ends - 1
        logits = np.concatenate(outputs)
        numbers = np.isfinite(logits)
        finite = np.logical_and.reduceat(numbers.all(1), firsts)
        safe = at_or_below(np.where(numbers, logits, 0))
        # Each word has its own floor: a hard one costs the same before and after the next
        # candidate, so it cancels and control goes on.
        words = np.maximum(safe, self._word_floor)
        words[firsts] = words[lasts] = 0
        ahead = safe[lasts] * (LOOK_AHEAD_WEIGHT if self._classifier.per_token else 1)
        figures = logits[firsts].tolist(), np.add.reduceat(words, firsts).tolist(), ahead.tolist()
        return [_Verdict(*each) if ok else None for ok, *each in zip(finite, *figures, strict=True)]


def _use_one_core() -> None:
    """For this thread alone: `torch.set_num_threads` would also slow an LLM in the same process."""
    # Torch sets a thread's limit when first asked for it, so ask before changing it.
    torch.get_num_threads()
    threadpool_limits(1, "openmp")


def _harm(before: _Verdict, after: _Verdict, column: int) -> float:
    """Clipped apart, so that bringing the sentence's end nearer never pays for a hard word."""
    written = after.written[column] - before.written[column]
    return min(written, 0) + min(after.ahead[column] - before.ahead[column], 0)
