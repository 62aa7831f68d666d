"""Asks the predictor about one reply's candidates."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from onlevel.errors import NotFound
from onlevel.v1.orchestrator_pb2 import Cost
from onlevel.v1.predictor_pb2 import PredictRequest, PredictResponse
from onlevel_orchestrator.draft import Draft
from onlevel_orchestrator.lesson import Lesson
from onlevel_orchestrator.options import Options, Preset
from onlevel_orchestrator.ports import Predictor
from onlevel_orchestrator.run_ons import price_of_run_on
from onlevel_orchestrator.shortcuts import price_of_shortcut

# More than a sentence, which is all that a predictor reads; a token's cost stays flat.
PREFIX_CHARACTERS = 400
END = ""


@dataclass
class Control:
    predictor: Predictor
    lesson: Lesson
    options: Options
    cost: Cost
    earlier_replies: bytes

    async def score(self, draft: Draft, tokens: Sequence[bytes]) -> list[float]:
        additions = [draft.spell(token)[0] if token else END for token in tokens]
        if self.options.preset is Preset.PAPER:
            # Every survivor needs a score, and part of a character is not the reply's end.
            texts = [text or "\ufffd" * bool(t) for text, t in zip(additions, tokens, strict=True)]
            return list(await self._predict(draft.text, texts))
        # A token that only starts a character is free: the character is judged when it is whole.
        judged = [index for index, token in enumerate(tokens) if additions[index] or not token]
        harms = await self._predict(draft.text, [additions[i] for i in judged]) if judged else []
        scores = [0.0] * len(tokens)
        for index, harm in zip(judged, harms, strict=True):
            scores[index] = harm + self._price(draft.text, additions[index])
        return scores

    def _price(self, text: str, addition: str) -> float:
        """Of what a predictor does not see."""
        shortcut = price_of_shortcut(text, addition, self.earlier_replies)
        return shortcut + price_of_run_on(text, addition, self.options.level)

    async def _predict(self, text: str, candidates: list[str]) -> Sequence[float]:
        start = time.perf_counter()
        learner = self.lesson.learner_after(text)
        request = PredictRequest(
            level=learner.level,
            predictor=self.options.predictor,
            prefix=text[-PREFIX_CHARACTERS:],
            candidates=candidates,
            allowed_lemmas=learner.allowed,
            raw_logits=self.options.preset is Preset.PAPER,
        )
        if self.lesson.vocabulary.id:
            request.vocabulary.id = self.lesson.vocabulary.id
            request.vocabulary.replaces_level = learner.replaces_level
        response = await self._send(request)
        self.cost.scored_candidates += len(candidates)
        self.cost.queue_ms += response.queue_ms
        self.cost.predictor_ms += (time.perf_counter() - start) * 1000 - response.queue_ms
        return response.scores

    async def _send(self, request: PredictRequest) -> PredictResponse:
        try:
            return await self.predictor.predict(request)
        except NotFound:
            request.vocabulary.MergeFrom(self.lesson.vocabulary)
            return await self.predictor.predict(request)
