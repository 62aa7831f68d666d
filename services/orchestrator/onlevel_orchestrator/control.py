"""Asks the predictor about one reply's candidates."""

import time
from collections.abc import Sequence

from onlevel.errors import NotFound
from onlevel.v1.orchestrator_pb2 import Cost
from onlevel.v1.predictor_pb2 import PredictRequest, PredictResponse
from onlevel_orchestrator.draft import Draft
from onlevel_orchestrator.lesson import Lesson
from onlevel_orchestrator.options import Options, Preset
from onlevel_orchestrator.ports import Predictor

# More than a sentence, which is all that a predictor reads; a token's cost stays flat.
PREFIX_CHARACTERS = 400
BROKEN_CHARACTER_SCORE = -2.5


class Control:
    def __init__(self, predictor: Predictor, lesson: Lesson, options: Options, cost: Cost) -> None:
        self._predictor = predictor
        self._lesson = lesson
        self._options = options
        self._cost = cost

    async def score(self, draft: Draft, tokens: Sequence[bytes]) -> list[float]:
        texts = [draft.spell(token)[0] if token else "" for token in tokens]
        # None for a token that only starts a character: it is judged when the character is whole.
        asked = [
            None if token and not text else text for token, text in zip(tokens, texts, strict=True)
        ]
        if self._options.preset is Preset.PAPER:
            return list(await self._predict(draft.text, texts))
        distinct = list(dict.fromkeys(text for text in asked if text is not None))
        scores = await self._predict(draft.text, distinct) if distinct else []
        known = dict(zip(distinct, scores, strict=True))
        return [
            0 if text is None else BROKEN_CHARACTER_SCORE if "\ufffd" in text else known[text]
            for text in asked
        ]

    async def _predict(self, text: str, candidates: list[str]) -> Sequence[float]:
        start = time.perf_counter()
        learner = self._lesson.learner_after(text)
        request = PredictRequest(
            level=learner.level,
            predictor=self._options.predictor,
            prefix=text[-PREFIX_CHARACTERS:],
            candidates=candidates,
            allowed_lemmas=learner.allowed,
            raw_logits=self._options.preset is Preset.PAPER,
        )
        if self._lesson.vocabulary.id:
            request.vocabulary.id = self._lesson.vocabulary.id
            request.vocabulary.replaces_level = learner.replaces_level
        response = await self._send(request)
        self._cost.scored_candidates += len(candidates)
        self._cost.queue_ms += response.queue_ms
        self._cost.predictor_ms += (time.perf_counter() - start) * 1000 - response.queue_ms
        return response.scores

    async def _send(self, request: PredictRequest) -> PredictResponse:
        try:
            return await self._predictor.predict(request)
        except NotFound:
            request.vocabulary.MergeFrom(self._lesson.vocabulary)
            return await self._predictor.predict(request)
