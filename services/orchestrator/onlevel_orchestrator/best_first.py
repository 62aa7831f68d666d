"""Searches for the sentence that fusion likes best, using only tokens that the LLM finds likely.

Where the LLM is sure of a hard word, forcing an easy one makes the sentence false or ungrammatical.
So this search goes back to an earlier token instead, and gives up if that leads nowhere.
"""

import heapq
import math
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from onlevel_orchestrator.decoding import Control, Decoder, Step
from onlevel_orchestrator.prefix import Prefix

# Besides the LLM's own choice, only tokens within this many nats of the top logit are tried.
MAX_SHORTFALL = 1.2
# Each token earns this much. Otherwise the search tries many beginnings and finishes none.
NATS_A_TOKEN = 0.3
# The search gives up after this many LLM steps that did not lengthen its longest branch.
MAX_WASTED_STEPS = 14
MAX_WASTED_QUESTION_STEPS = 24


@dataclass(order=True)
class _Branch:
    regret: float
    prefix: Prefix = field(compare=False)
    unpaid_cost: Callable[[], Awaitable[float]] | None = field(default=None, compare=False)
    """The last token is scored only if this branch comes to lead, since no cost is negative."""


@dataclass
class BestFirst:
    decoder: Decoder
    control: Control | None
    start: Prefix
    question_openers: Sequence[str] = ()
    """If there are any, the sentence must begin with one of them."""

    async def sentence(
        self, may_go_on: Callable[[Prefix], bool], accepts: Callable[[Prefix], bool]
    ) -> Prefix | None:
        """`start` with one more sentence, or None if none is accepted in time."""
        patience = MAX_WASTED_QUESTION_STEPS if self.question_openers else MAX_WASTED_STEPS
        frontier, steps, longest = [_Branch(0, self.start)], 0, 0
        while frontier and steps - longest < patience:
            branch = heapq.heappop(frontier)
            if branch.unpaid_cost:
                regret = branch.regret + await branch.unpaid_cost()
                heapq.heappush(frontier, _Branch(regret, branch.prefix))
                continue
            if not may_go_on(prefix := branch.prefix):
                continue
            # Some tokenizers take three steps to spell a kanji, and those count as one.
            steps += not prefix.partial_character
            longest = max(longest, len(prefix.token_ids) - len(self.start.token_ids))
            if step := await self._next_step(prefix):
                for longer in self._extensions(branch, step):
                    heapq.heappush(frontier, longer)
            elif accepts(prefix):
                return prefix
        return None

    async def _next_step(self, prefix: Prefix) -> Step | None:
        """Returns None if the sentence is over."""
        if prefix.finish_reason:
            return None
        step = await self.decoder.step(prefix, self.decoder.options.seed, self.control)
        has_begun = bool(prefix.text[len(self.start.text) :].strip())
        return None if has_begun and step.starts_sentence else step

    def _extensions(self, branch: _Branch, step: Step) -> Iterator[_Branch]:
        if indices := self._candidates(step):
            for index, gap in zip(indices, step.fusion.gaps(indices), strict=True):
                regret = branch.regret + gap - NATS_A_TOKEN
                cost = partial(step.fusion.cost, index)
                yield _Branch(regret, self.decoder.extend(step, index), cost)

    def _candidates(self, step: Step) -> list[int]:
        prefix, tokens = step.prefix, step.top_k.token_bytes
        written = (prefix.text[len(self.start.text) :].encode() + prefix.partial_character).lstrip()
        openers = tuple(opener.encode() for opener in self.question_openers)
        if not openers or written.startswith(openers):
            return step.fusion.within(MAX_SHORTFALL)
        visible = (index for index in step.fusion.within(math.inf) if tokens[index].strip())
        return [i for i in visible if any(spells(written, tokens[i], each) for each in openers)]


def spells(written: bytes, token: bytes, wanted: bytes) -> bool:
    """Whether `token`, after what has been `written`, goes on spelling `wanted`."""
    longer = (written + token).lstrip()
    return bool(token) and (wanted.startswith(longer) or longer.startswith(wanted))
