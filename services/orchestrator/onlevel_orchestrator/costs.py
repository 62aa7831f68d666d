"""What a candidate token costs the learner. Every cost is counted in hard words."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from onlevel.errors import NotFound
from onlevel.v1 import orchestrator_pb2 as api
from onlevel.v1.common_pb2 import Vocabulary
from onlevel.v1.predictor_pb2 import PredictRequest
from onlevel_meter.learner import Learner
from onlevel_orchestrator.ports import Predictor
from onlevel_runtime.scores import FLOOR, HARD_WORD

# Cost terms read only the current sentence. Passing just the end of the reply keeps the time per
# token constant as the reply grows.
RECENT_CHARACTERS = 400


@dataclass
class PredictorClient:
    """One reply's calls to the predictor."""

    predictor: Predictor
    name: str
    vocabulary: Vocabulary
    usage: api.Cost

    async def scores(
        self, learner: Learner, text: str, candidates: list[str], raw_logits: bool = False
    ) -> Sequence[float]:
        start = time.perf_counter()
        request = PredictRequest(
            level=learner.level,
            predictor=self.name,
            prefix=text,
            candidates=candidates,
            allowed_lemmas=learner.allowed,
            taught_lemmas=learner.taught,
            raw_logits=raw_logits,
        )
        if self.vocabulary.id:
            request.vocabulary.id = self.vocabulary.id
            request.vocabulary.replaces_level = learner.replaces_level
        try:
            response = await self.predictor.predict(request)
        except NotFound:
            request.vocabulary.MergeFrom(self.vocabulary)
            response = await self.predictor.predict(request)
        self.usage.scored_candidates += len(candidates)
        self.usage.queue_ms += response.queue_ms
        self.usage.predictor_ms += (time.perf_counter() - start) * 1000 - response.queue_ms
        return response.scores


@dataclass(frozen=True)
class Candidates:
    """The candidate next tokens after `text`, and what a cost term needs to score them."""

    text: str
    additions: list[str | None]
    """What each token adds: "" if it only starts a character, and None if it ends the reply."""
    learner: Learner
    predictor: PredictorClient


CostTerm: TypeAlias = Callable[[Candidates], Awaitable[list[float]]]


async def difficulty(candidates: Candidates) -> list[float]:
    """A token that only starts a character is free: the character is judged when it is whole."""
    judged = [addition or "" for addition in candidates.additions if addition != ""]
    if not judged:
        return [0.0] * len(candidates.additions)
    scores = iter(await candidates.predictor.scores(candidates.learner, candidates.text, judged))
    return [next(scores) / HARD_WORD if addition != "" else 0 for addition in candidates.additions]


async def classifier_logit(candidates: Candidates) -> list[float]:
    """The paper's score. It has no upper bound, so as a cost it can be negative."""
    texts = ["" if added is None else added or "\ufffd" for added in candidates.additions]
    predictor, learner = candidates.predictor, candidates.learner
    logits = await predictor.scores(learner, candidates.text, texts, raw_logits=True)
    return [logit / HARD_WORD for logit in logits]


async def broken_character(candidates: Candidates) -> list[float]:
    """Gives the maximum cost to a token that makes invalid UTF-8.

    Otherwise, decoding could avoid a hard word's cost by leaving a character unfinished.
    """
    return [FLOOR / HARD_WORD * ("\ufffd" in (added or "")) for added in candidates.additions]
