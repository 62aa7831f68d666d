"""Chooses one token from the LLM's logits x and the predictor's scores a."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeAlias

import numpy as np

from onlevel_orchestrator.options import Options, Preset
from onlevel_orchestrator.sampling import Floats

Scorer: TypeAlias = Callable[[list[int]], Awaitable[Sequence[float]]]
"""Candidates' indices to their scores."""


class Fusion:
    """The winner has the highest total: weighted logit + weighted score + T * noise."""

    def __init__(self, logits: Floats, noise: Floats, options: Options, score: Scorer) -> None:
        weight = options.fusion_lambda
        self._lazy = options.preset is not Preset.PAPER
        # The paper samples from λa + (1-λ)x. Dividing that by 1-λ leaves the LLM's temperature be.
        logit_weight, self.weight = (
            (1.0, weight / (1 - weight)) if self._lazy else (1 - weight, weight)
        )
        self._survivors = np.isfinite(logits)
        self._totals = np.where(self._survivors, logits, 0) * logit_weight
        self._totals += np.where(self._survivors, options.temperature * noise, -np.inf)
        self._uncontrolled_total = float(self._totals.max())
        self._unscored = self._survivors & (weight > 0 and self._survivors.sum() > 1)
        self._score = score

    async def choose(self) -> int:
        """The winner's index.

        Scores are never above 0, so until a candidate is scored, its total is an upper bound. Once
        the leader is a scored candidate, no other can win. The paper's scores have no such bound.
        """
        if not self._lazy and self._unscored.any():
            await self._add_scores(np.flatnonzero(self._unscored).tolist())
        width = 1
        while self._unscored[self.leader]:
            await self._add_scores(self._contenders()[:width])
            width *= 4
        return self.leader

    @property
    def leader(self) -> int:
        return int(self._totals.argmax())

    @property
    def regret(self) -> float:
        """How far control has pushed the winner below the LLM's own choice, in nats."""
        return self._uncontrolled_total - float(self._totals.max())

    def set_back(self, index: int, nats: float) -> None:
        """Count against a candidate what it turned out to cost at the next step."""
        self._totals[index] -= nats

    def keep_only(self, indices: list[int]) -> None:
        """Rule out every other candidate."""
        self._totals[np.delete(np.arange(len(self._totals)), indices)] = -np.inf

    def _contenders(self) -> list[int]:
        """The unscored candidates that are ahead of every scored one, best first."""
        ranking = np.argsort(-self._totals, kind="stable")
        ahead: list[int] = ranking[np.logical_and.accumulate(self._unscored[ranking])].tolist()
        return ahead

    async def _add_scores(self, indices: list[int]) -> None:
        self._totals[indices] += self.weight * np.array(await self._score(indices))
        self._unscored[indices] = False
