"""The decoding loop."""

from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from onlevel.v1.llm_pb2 import DecodeResponse
from onlevel.v1.orchestrator_pb2 import GenerateResponse
from onlevel_orchestrator.control import Control
from onlevel_orchestrator.draft import Draft
from onlevel_orchestrator.fusion import Fusion
from onlevel_orchestrator.offers import Offers
from onlevel_orchestrator.options import Options, Preset
from onlevel_orchestrator.sampling import filtered_logits, gumbel_noise

# On the predictor's scale. When a step costs this much, nearly a hard word's worth, every good way
# on is too hard: after " vol" comes "cano" or nonsense. The remedy is at the step before.
DEAD_END = 0.68
# Tokens that can be taken back, and so are not sent yet.
UNSENT_TOKENS = 2
# Other tokens that are tried at a step, before the best of those tried must do.
RETRIES_A_STEP = 2


@dataclass
class Step:
    """One place in the reply, and the choice made there."""

    offer: DecodeResponse
    fusion: Fusion
    choice: int = -1
    tried: dict[int, "Step"] = field(default_factory=dict)
    """The step that followed each choice that has been reconsidered."""
    counted_regret: float = 0
    """How much of this step's regret the step before has allowed for."""

    def reconsider(self, following: "Step") -> bool:
        """Counts what `following` cost against the choice here, if that may change the choice."""
        regret = following.fusion.regret
        # Once one way has been judged by what follows it, the others must be too.
        tolerated = 0 if self.tried else DEAD_END * self.fusion.weight
        if regret <= max(following.counted_regret, tolerated):
            return False
        self.fusion.set_back(self.choice, regret - following.counted_regret)
        following.counted_regret = regret
        self.tried[self.choice] = following
        if len(self.tried) > RETRIES_A_STEP:
            self.fusion.keep_only(list(self.tried))
        return True


@dataclass
class Decoder:
    offers: Offers
    control: Control
    draft: Draft
    options: Options

    async def run(self) -> AsyncIterator[GenerateResponse]:
        steps_back = self.options.fusion_lambda and self.options.preset is not Preset.PAPER
        unsent = deque[Step](maxlen=UNSENT_TOKENS if steps_back else 0)
        step: Step | None = None
        while not self.draft.finish_reason:
            step = step or await self._next_step()
            step.choice = await step.fusion.choose()
            if unsent and unsent[-1].reconsider(step):
                self.draft.take_back()
                step = unsent.pop()
                continue
            token = step.offer.token_bytes[step.choice]
            self.draft.append(step.offer.token_ids[step.choice], token)
            # Going back beyond the start of a word doubles the steps lost, and gains little.
            if token.startswith(b" "):
                unsent.clear()
            unsent.append(step)
            # After a token that has been tried, the candidates are already here.
            step = step.tried.get(step.choice)
            if piece := self.draft.release(keep=len(unsent)):
                yield piece

    async def _next_step(self) -> Step:
        draft, options = self.draft, self.options
        offer = await self.offers.after(draft.token_ids)
        draft.max_tokens = min(draft.max_tokens, offer.max_reply_tokens)
        logits = filtered_logits(offer.token_ids, offer.logits, draft.token_ids, options)
        noise = gumbel_noise(options.seed, len(draft.token_ids), offer.token_ids)

        async def score(indices: list[int]) -> list[float]:
            return await self.control.score(draft, [offer.token_bytes[i] for i in indices])

        fusion = Fusion(logits, noise, options, score)
        if offer.token_bytes[fusion.leader] and len(draft.token_ids) + 1 < draft.max_tokens:
            await self.offers.expect([*draft.token_ids, offer.token_ids[fusion.leader]])
        return Step(offer, fusion)
