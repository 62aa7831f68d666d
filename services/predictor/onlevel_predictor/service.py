"""Predict: checks a request, and asks the predictors that it names."""

import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, get_args

from onlevel.errors import InvalidArgument
from onlevel.v1.predictor_pb2 import PredictRequest, PredictResponse
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Language, Level
from onlevel_predictor.settings import PredictorName, PredictorSettings
from onlevel_runtime import metrics
from onlevel_runtime.lazy import lazy_model
from onlevel_runtime.learners import Learners

if TYPE_CHECKING:
    from onlevel_predictor.modernbert import ModernBert

# Finite, so that some candidate is always possible. At λ = 0.8 it is 10 nats of the LLM's logit.
FLOOR = -2.5
# What a missed word costs. Any more buys few further words, and the text pays in sense.
MISS = -0.7
MAX_CANDIDATES = 256
MAX_CHARACTERS = 4096
_LIKELY_MISS = 0.1


class PredictorService:
    def __init__(self, settings: PredictorSettings, learners: Learners) -> None:
        self._settings = settings
        self._learners = learners
        self._modernberts = {
            each: lazy_model(partial(self._load_modernbert, each)) for each in Language
        }

    async def predict(self, request: PredictRequest) -> PredictResponse:
        start = time.perf_counter()
        level, name = Level.parse(request.level), self._checked_predictor(request)
        if name == "lexicon":
            response = PredictResponse(scores=[0] * len(request.candidates))
        else:
            modernbert = await self._modernberts[level.language].get()
            response = await modernbert.predict(request, level)
        if not request.raw_logits:
            learner, _ = await self._learners.find(level, request.vocabulary)
            learner = replace(learner, allowed=frozenset(request.allowed_lemmas))
            scores = self._for_learner(list(response.scores), request, learner, name)
            response.scores[:] = [min(max(score, FLOOR), 0) for score in scores]
        response.compute_ms = (time.perf_counter() - start) * 1000 - response.queue_ms
        metrics.observe_prediction(name, response)
        return response

    def _for_learner(
        self, scores: list[float], request: PredictRequest, learner: Learner, name: str
    ) -> list[float]:
        """The classifier's scores, less what this learner's words excuse; or the lexicon's."""
        excusable = any(scores) and learner != Learner(learner.level)
        if name == "modernbert" and not excusable:
            return scores
        continuations = [candidate or "\n" for candidate in request.candidates]
        added_misses = partial(self._learners.meter.added_misses, request.prefix, continuations)
        misses = added_misses(learner)
        if excusable:
            # The classifier knows only levels, so its penalty shrinks as the meter's does.
            by_level = added_misses(Learner(learner.level))
            scores = [
                score * own / usual if usual > max(own, _LIKELY_MISS) else score
                for score, own, usual in zip(scores, misses, by_level, strict=True)
            ]
        if name == "modernbert":
            return scores
        # Both usually see the same hard word, which should not be paid for twice.
        return [min(score, MISS * own) for score, own in zip(scores, misses, strict=True)]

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
        return name

    def _load_modernbert(self, language: Language) -> "ModernBert":
        # Imported here so that a lexicon-only predictor never loads torch.
        from onlevel_predictor.checkpoint import load_classifier
        from onlevel_predictor.modernbert import ModernBert

        return ModernBert(load_classifier(language, self._settings), MISS)
