"""Asks the LLM for one reply's candidates, if need be before the token they follow is settled."""

import asyncio
import time
from dataclasses import dataclass

from onlevel.v1.llm_pb2 import DecodeResponse
from onlevel.v1.orchestrator_pb2 import Cost
from onlevel_orchestrator.ports import Stream

# Time for the batch's other replies to hand in their guesses, before scoring holds them up.
HEAD_START_S = 0.003


@dataclass
class Offers:
    stream: Stream
    cost: Cost
    runs_ahead: bool = False
    prompt_tokens: int = 0
    _guess: tuple[list[int], asyncio.Task[DecodeResponse]] | None = None

    async def after(self, reply_ids: list[int]) -> DecodeResponse:
        start = time.perf_counter()
        offer = await self._guessed(reply_ids) or await self._ask(reply_ids)
        waited_ms = (time.perf_counter() - start) * 1000
        queue_ms = min(offer.queue_ms, waited_ms)
        self.cost.queue_ms += queue_ms
        self.cost.llm_ms += waited_ms - queue_ms
        self.prompt_tokens = offer.prompt_tokens
        return offer

    async def expect(self, reply_ids: list[int]) -> None:
        """Lets the LLM work while the predictor does. A wrong guess costs a step, never a token."""
        if self.runs_ahead:
            asking = asyncio.create_task(self._ask(reply_ids))
            self._guess = reply_ids, asking
            await asyncio.wait([asking], timeout=HEAD_START_S)

    async def aclose(self) -> None:
        if self._guess:
            _, asking = self._guess
            asking.cancel()
            await asyncio.gather(asking, return_exceptions=True)

    async def _guessed(self, reply_ids: list[int]) -> DecodeResponse | None:
        if not self._guess:
            return None
        (guess, asking), self._guess = self._guess, None
        # A stream takes one question at a time, so a wrong one is waited for too.
        offer = await asking
        return offer if guess == reply_ids else None

    async def _ask(self, reply_ids: list[int]) -> DecodeResponse:
        self.cost.llm_steps += 1
        return await self.stream.candidates(reply_ids)
