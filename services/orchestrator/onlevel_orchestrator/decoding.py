"""The decoding loop: from a prefix, choose token after token."""

from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

from onlevel.v1.llm_pb2 import DecodeResponse
from onlevel_meter.sentences import ends_sentence
from onlevel_orchestrator.fusion import Fusion
from onlevel_orchestrator.options import Options
from onlevel_orchestrator.prefix import Prefix
from onlevel_orchestrator.sampling import filtered_logits, gumbel_noise, noise_given_winner
from onlevel_orchestrator.top_k import TopKStream

# A step whose regret exceeds this many hard words is a dead end: every likely token is hard, as
# after " vol", where only "cano" makes sense. The decoder then backtracks to the previous step.
DEAD_END = 0.97
# The latest tokens are held back, up to this many, so that backtracking can replace them.
REVOCABLE_TOKENS = 2
# Backtracking tries this many alternatives at a step, then keeps the best token that it has tried.
RETRIES_A_STEP = 2

Control: TypeAlias = Callable[[Prefix, list[bytes]], Awaitable[Sequence[float]]]
"""What each token would cost after the prefix, in hard words."""


@dataclass
class Step:
    """One decoding step: the top-k candidates after a prefix, and the index of the chosen one."""

    prefix: Prefix
    top_k: DecodeResponse
    fusion: Fusion
    choice: int = -1
    tried: dict[int, "Step"] = field(default_factory=dict)
    """The step that followed each choice that has been reconsidered."""
    counted_regret: float = 0
    """The part of this step's regret that has already been charged to the previous token."""

    def reconsider(self, following: "Step") -> bool:
        """Charges the next step's regret to the token chosen here, if that is large enough.

        Returns True if it did, in which case this step must choose again.
        """
        regret = following.fusion.regret
        # Once one candidate has been charged for its next step, its alternatives must be charged
        # too, or the comparison would favour them.
        tolerated = 0 if self.tried else DEAD_END * self.fusion.nats_a_hard_word
        if regret <= max(following.counted_regret, tolerated):
            return False
        self.fusion.penalize(self.choice, regret - following.counted_regret)
        following.counted_regret = regret
        self.tried[self.choice] = following
        if len(self.tried) > RETRIES_A_STEP:
            self.fusion.keep_only(list(self.tried))
        return True

    @property
    def starts_sentence(self) -> bool:
        """Only the next token can tell: after "It is 3." the LLM may want to write "14"."""
        token = self.top_k.token_bytes[self.fusion.uncontrolled]
        return ends_sentence(self.prefix.text, token.decode(errors="replace"))


@dataclass
class Decoder:
    llm: TopKStream
    options: Options
    fusion: type[Fusion] = Fusion
    _first_seeds: dict[int, int] = field(default_factory=dict)

    async def decode(
        self, prefix: Prefix, seed: int, control: Control | None = None, one_sentence: bool = False
    ) -> AsyncGenerator[Prefix]:
        """Yields each token once it is final, to the end of the reply or of the sentence."""
        revocable = REVOCABLE_TOKENS if control and self.fusion.lazy else 0
        if not prefix.finish_reason and (whole := await self.completion(prefix)):
            yield whole
            return
        pending = deque[Step]()
        start, step = len(prefix.text), None
        while not prefix.finish_reason:
            step = step or await self.step(prefix, seed, control)
            if one_sentence and step.starts_sentence and prefix.text[start:].strip():
                break
            await self._run_ahead(step)
            step.choice = await step.fusion.choose()
            if pending and pending[-1].reconsider(step):
                step = pending.pop()
                prefix = step.prefix
                continue
            prefix = self.extend(step, step.choice)
            pending.append(step)
            # Backtracking past the start of a word doubles the wasted LLM steps for little gain.
            starts_word = step.top_k.token_bytes[step.choice].startswith(b" ")
            while len(pending) > min(revocable, 1 if starts_word else revocable):
                settled = pending.popleft()
                yield self.extend(settled, settled.choice)
            # If this token was tried before, the step after it is reused.
            step = step.tried.get(step.choice)
        for step in pending:
            yield self.extend(step, step.choice)

    async def completion(self, prefix: Prefix) -> Prefix | None:
        """The whole reply, if the LLM is a server that gives only text."""
        response = await self.llm.top_k_after(prefix)
        if not response.HasField("completion"):
            return None
        whole, stop = response.completion, self.options.stop
        reply = Prefix().extend(
            0, whole.text.encode(), stop, max_tokens=self.options.max_tokens + 1
        )
        # Such a server does not show its tokens, so only their number is known.
        return Prefix(
            reply.text, (0,) * whole.tokens, b"", reply.finish_reason or whole.finish_reason
        )

    async def step(self, prefix: Prefix, seed: int, control: Control | None = None) -> Step:
        top_k = await self.llm.top_k_after(prefix)
        logits = filtered_logits(top_k.token_ids, top_k.logits, prefix.token_ids, self.options)
        noise = gumbel_noise(seed, len(prefix.token_ids), top_k.token_ids)
        if self._may_follow_sample(prefix, seed, top_k):
            noise = noise_given_winner(noise, logits, self.options.temperature, top_k.sampled_index)
        costs = control and partial(_costs, control, prefix, top_k)
        return Step(prefix, top_k, self.fusion(logits, noise, self.options, costs))

    def extend(self, step: Step, index: int) -> Prefix:
        top_k, options = step.top_k, self.options
        limit = min(options.max_tokens, top_k.max_reply_tokens)
        token_id, token = top_k.token_ids[index], top_k.token_bytes[index]
        return step.prefix.extend(token_id, token, options.stop, limit)

    def _may_follow_sample(self, prefix: Prefix, seed: int, top_k: DecodeResponse) -> bool:
        """Whether the token that another server sampled can stand for the LLM's own choice."""
        if not (top_k.HasField("sampled_index") and self.options.samples_plainly):
            return False
        # A second attempt from the same prefix needs a sample of its own.
        is_first_attempt = self._first_seeds.setdefault(hash(prefix.token_ids), seed) == seed
        return is_first_attempt and self.fusion.lazy

    async def _run_ahead(self, step: Step) -> None:
        # The paper's fusion overrules the LLM so often that most prefetches would be wasted.
        if self.llm.runs_ahead and self.fusion.lazy and step.fusion.needs_costs:
            guess = self.extend(step, step.fusion.leader)
            if not guess.finish_reason:
                await self.llm.prefetch(guess)


async def _costs(
    control: Control, prefix: Prefix, top_k: DecodeResponse, indices: list[int]
) -> Sequence[float]:
    return await control(prefix, [top_k.token_bytes[index] for index in indices])
