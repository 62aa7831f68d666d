"""Chooses one token from the LLM's logits x and the predictor's scores a."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeAlias

import numpy as np

from onlevel_orchestrator.options import Options
from onlevel_orchestrator.sampling import Floats
from onlevel_runtime.scores import HARD_WORD

CostFunction: TypeAlias = Callable[[list[int]], Awaitable[Sequence[float]]]
"""Takes candidates' indices, and returns their costs in hard words."""


class Fusion:
    """Samples from softmax((λa + (1-λ)x) / ((1-λ)T)), so λ does not change the temperature.

    This uses the Gumbel-max trick: the winner has the highest total of weighted logit + weighted
    score + T * noise.
    """

    lazy = True
    """Whether only the candidates that can still win are scored. This needs non-negative costs."""

    def __init__(
        self, logits: Floats, noise: Floats, options: Options, costs_of: CostFunction | None
    ) -> None:
        logit_weight, score_weight = self._weights(options.fusion_lambda if costs_of else 0)
        self.nats_a_hard_word = -HARD_WORD * score_weight
        self._logits = logits
        survivors = np.isfinite(logits)
        self._totals = np.where(survivors, logits, 0) * logit_weight
        self._totals += np.where(survivors, options.temperature * noise, -np.inf)
        self.uncontrolled = self.leader
        """The token that the LLM would choose by itself."""
        self._uncontrolled_total = float(self._totals.max())
        self._unscored = survivors & (score_weight > 0 and survivors.sum() > 1)
        self._costs_of = costs_of

    @staticmethod
    def _weights(fusion_lambda: float) -> tuple[float, float]:
        return 1, fusion_lambda / (1 - fusion_lambda)

    async def choose(self) -> int:
        """The winner's index.

        Until a candidate is scored, its total is an upper bound. So once the leader is a scored
        candidate, no other can win.
        """
        width = 1
        while self.needs_costs:
            await self._add_costs(self._contenders(width))
            width *= 4
        return self.leader

    @property
    def leader(self) -> int:
        return int(self._totals.argmax())

    @property
    def needs_costs(self) -> bool:
        return bool(self._unscored[self.leader])

    @property
    def regret(self) -> float:
        """How far control has pushed the winner below the LLM's own choice, in nats."""
        return self._uncontrolled_total - float(self._totals.max())

    def shortfall(self, index: int) -> float:
        """How many nats less likely the LLM finds a candidate than its favourite."""
        return float(self._logits.max() - self._logits[index])

    def within(self, nats: float) -> list[int]:
        """The LLM's own choice, and the candidates with a shortfall of at most `nats`."""
        shortfalls = self._logits.max() - self._logits
        is_likely = np.isfinite(shortfalls) & (shortfalls <= nats)
        return sorted({self.uncontrolled, *np.flatnonzero(is_likely).tolist()})

    def gaps(self, indices: list[int]) -> list[float]:
        """How far each of these is behind the best of them, in nats, before any cost."""
        gaps: list[float] = (self._totals[indices].max() - self._totals[indices]).tolist()
        return gaps

    async def cost(self, index: int) -> float:
        """What control charges for a candidate, in nats."""
        return self.nats_a_hard_word * (await self._costs_of([index]))[0] if self._costs_of else 0

    def penalize(self, index: int, nats: float) -> None:
        """Lowers a candidate's total by the cost that it turned out to cause at the next step."""
        self._totals[index] -= nats

    def keep_only(self, indices: list[int]) -> None:
        """Rule out every other candidate."""
        self._totals[np.delete(np.arange(len(self._totals)), indices)] = -np.inf

    def _contenders(self, width: int) -> list[int]:
        """The best of the unscored candidates that are ahead of every scored one."""
        ranking = np.argsort(-self._totals, kind="stable")
        ahead: list[int] = ranking[np.logical_and.accumulate(self._unscored[ranking])].tolist()
        return ahead[:width]

    async def _add_costs(self, indices: list[int]) -> None:
        assert self._costs_of
        self._totals[indices] -= self.nats_a_hard_word * np.array(await self._costs_of(indices))
        self._unscored[indices] = False


class PaperFusion(Fusion):
    """Samples from softmax((λa + (1-λ)x) / T), with every survivor scored at once."""

    lazy = False

    @staticmethod
    def _weights(fusion_lambda: float) -> tuple[float, float]:
        return 1 - fusion_lambda, fusion_lambda

    def _contenders(self, width: int) -> list[int]:
        survivors: list[int] = np.flatnonzero(self._unscored).tolist()
        return survivors
