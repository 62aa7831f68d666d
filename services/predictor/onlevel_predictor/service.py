"""Predict: checks a request, and asks the predictors that it names."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeAlias, get_args

from onlevel.errors import InvalidArgument
from onlevel.v1.predictor_pb2 import PredictRequest, PredictResponse
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Language, Level
from onlevel_meter.meter import Meter
from onlevel_runtime import metrics, tracing
from onlevel_runtime.lazy import LazyModel
from onlevel_runtime.learners import Learners
from onlevel_runtime.pacing import BULK
from onlevel_runtime.progress import progress
from onlevel_runtime.scores import FLOOR, HARD_WORD
from onlevel_settings.predictor import PredictorName, PredictorSettings

if TYPE_CHECKING:
    from onlevel_predictor.modernbert import ModernBert

Judge: TypeAlias = Callable[[list[str]], Awaitable[PredictResponse]]

MAX_CANDIDATES = 256
MAX_CHARACTERS = 4096
MAX_LEMMAS = 4096
# The lexicon runs on the event loop, so a call is scored in parts of this much work, counted in
# characters. A part takes some tens of milliseconds at most, and a reply's call is a single part.
PART_WORK = 4096
_LIKELY_MISS = 0.1
# Scores closer to zero than this are not worth adjusting for the learner's own vocabulary.
_NEGLIGIBLE = -0.05


class PredictorService:
    def __init__(self, settings: PredictorSettings, learners: Learners) -> None:
        self._settings = settings
        self._learners = learners
        self._modernberts = {
            each: LazyModel(partial(self._load_modernbert, each)) for each in Language
        }
        self._large_call = asyncio.Lock()

    async def predict(self, request: PredictRequest) -> PredictResponse:
        start = time.perf_counter()
        level, name = Level.parse(request.level), self._checked_predictor(request)
        with tracing.local_span("Predict"):
            response = await self._in_parts(await self._judge(request, level, name), request)
        if not request.raw_logits:
            response.scores[:] = [min(max(score, FLOOR), 0) for score in response.scores]
        response.compute_ms = (time.perf_counter() - start) * 1000 - response.queue_ms
        metrics.observe_prediction(name, response)
        return response

    async def _judge(self, request: PredictRequest, level: Level, name: str) -> Judge:
        if request.raw_logits:
            return partial(self._classify, request, level)
        learner = await self._learners.learner(level, request.vocabulary)
        allowed, taught = frozenset(request.allowed_lemmas), frozenset(request.taught_lemmas)
        judges = {"lexicon": self._lexicon, "modernbert": self._modernbert, "both": self._both}
        return partial(judges[name], request, replace(learner, allowed=allowed, taught=taught))

    async def _in_parts(self, judge: Judge, request: PredictRequest) -> PredictResponse:
        parts = list(_parts(request))
        if len(parts) == 1 and sum(map(len, parts[0])) <= PART_WORK // 2:
            progress.advance()
            return await judge(parts[0])
        whole = PredictResponse()
        for part in parts:
            with progress.waiting():
                async with self._large_call:
                    start = time.perf_counter()
                    response = await judge(part)
                    worked_s = time.perf_counter() - start - response.queue_ms / 1000
                    # The rest is never 0, so that other calls get several turns of the event loop.
                    await asyncio.sleep(max(BULK.rest_after(min(worked_s, 1)), 0.005))
            whole.scores.extend(response.scores)
            whole.queue_ms += response.queue_ms
            whole.computed_texts += response.computed_texts
            whole.cached_texts += response.cached_texts
            whole.batch_size = max(whole.batch_size, response.batch_size)
        return whole

    async def _lexicon(
        self, request: PredictRequest, learner: Learner, candidates: list[str]
    ) -> PredictResponse:
        return PredictResponse(scores=self._lexicon_scores(request, learner, candidates))

    async def _modernbert(
        self, request: PredictRequest, learner: Learner, candidates: list[str]
    ) -> PredictResponse:
        response = await self._classify(request, learner.level, candidates)
        meter, typical = self._learners.meter, Learner(learner.level)
        has_own_lists = meter is not meter.standard
        if has_own_lists or (min(response.scores) < _NEGLIGIBLE and learner != typical):
            # The classifier knows the built-in levels, but not the learner's vocabulary or the
            # operator's lists. Its penalty follows what those do to the expected hard words.
            by_level = _misses(meter.standard, request, typical, candidates)
            for index, own in enumerate(_misses(meter, request, learner, candidates)):
                if by_level[index] > max(own, _LIKELY_MISS):
                    response.scores[index] *= own / by_level[index]
                elif has_own_lists and own > by_level[index]:
                    response.scores[index] += HARD_WORD * (own - by_level[index])
        return response

    async def _both(
        self, request: PredictRequest, learner: Learner, candidates: list[str]
    ) -> PredictResponse:
        scores = self._lexicon_scores(request, learner, candidates)
        # Candidates that the lexicon already scores as a whole hard word skip ModernBERT. The call
        # then returns at once, so the caller's next candidates can join the pending batch.
        doubtful = [index for index, score in enumerate(scores) if score > HARD_WORD]
        response = PredictResponse()
        if doubtful:
            response = await self._modernbert(request, learner, [candidates[i] for i in doubtful])
        for index, harm in zip(doubtful, response.scores, strict=True):
            # Both predictors usually penalize the same word, so take the worse score, not the sum.
            scores[index] = min(scores[index], harm)
        response.scores[:] = scores
        return response

    def _lexicon_scores(
        self, request: PredictRequest, learner: Learner, candidates: list[str]
    ) -> list[float]:
        misses = _misses(self._learners.meter, request, learner, candidates)
        return [HARD_WORD * each for each in misses]

    async def _classify(
        self, request: PredictRequest, level: Level, candidates: list[str]
    ) -> PredictResponse:
        modernbert = await self._modernberts[level.language].get()
        return await modernbert.predict(request, level, candidates)

    def _checked_predictor(self, request: PredictRequest) -> str:
        name = request.predictor or ("modernbert" if request.raw_logits else self._settings.default)
        if name not in get_args(PredictorName):
            raise InvalidArgument(f"predictor: must be one of {', '.join(get_args(PredictorName))}")
        if request.raw_logits and name != "modernbert":
            raise InvalidArgument("predictor: the paper's raw logits come from modernbert alone")
        if not 1 <= len(request.candidates) <= MAX_CANDIDATES:
            raise InvalidArgument(f"candidates: there must be 1 to {MAX_CANDIDATES}")
        if max(map(len, [request.prefix, *request.candidates])) > MAX_CHARACTERS:
            raise InvalidArgument(f"prefix, candidates: at most {MAX_CHARACTERS} characters each")
        if len(request.allowed_lemmas) + len(request.taught_lemmas) > MAX_LEMMAS:
            raise InvalidArgument(f"allowed_lemmas, taught_lemmas: at most {MAX_LEMMAS:,} in all")
        return name

    def _load_modernbert(self, language: Language) -> "ModernBert":
        # Imported here so that a lexicon-only predictor never loads torch.
        from onlevel_predictor.checkpoint import load_classifier
        from onlevel_predictor.modernbert import ModernBert

        return ModernBert(load_classifier(language, self._settings), HARD_WORD)


def _parts(request: PredictRequest) -> Iterator[list[str]]:
    # Each candidate is read after the prefix's last words, and compared with every lemma.
    overhead = 8 + (len(request.allowed_lemmas) + len(request.taught_lemmas)) // 16
    part, work = list[str](), 0
    for candidate in request.candidates:
        work += overhead + len(candidate)
        if part and work > PART_WORK:
            yield part
            part, work = [], overhead + len(candidate)
        part.append(candidate)
    yield part


def _misses(
    meter: Meter, request: PredictRequest, learner: Learner, candidates: list[str]
) -> list[float]:
    continuations = [candidate or "\n" for candidate in candidates]
    return meter.added_misses(request.prefix, continuations, learner)
