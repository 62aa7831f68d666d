"""LLM wrappers for benchmarks: one suppresses end tokens, and one replays recorded steps."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from onlevel.v1.llm_pb2 import DecodeResponse, DescribeResponse, Prompt
from onlevel_orchestrator.ports import Llm, Stream
from onlevel_runtime.batching import Batcher


@dataclass(eq=False)
class _Stream:
    step: Callable[[list[int], str], Awaitable[DecodeResponse]]

    async def candidates(self, reply_ids: list[int], reply_text: str = "") -> DecodeResponse:
        return await self.step(reply_ids, reply_text)


@dataclass
class Endless:
    """An LLM whose end tokens never win, so that every arm writes as many tokens."""

    llm: Llm

    @asynccontextmanager
    async def open(self, prompt: Prompt) -> AsyncIterator[_Stream]:
        async def step(reply_ids: list[int], reply_text: str) -> DecodeResponse:
            top_k = await stream.candidates(reply_ids, reply_text)
            if b"" in (tokens := list(top_k.token_bytes)) and any(tokens):
                top_k.ClearField("sampled_index")
                for index in reversed([at for at, token in enumerate(tokens) if not token]):
                    del top_k.token_ids[index], top_k.logits[index], top_k.token_bytes[index]
            return top_k

        async with self.llm.open(prompt) as stream:
            yield _Stream(step)

    async def describe(self) -> DescribeResponse:
        return await self.llm.describe()


class Replay:
    """Records a real LLM's top-k candidates, and replays them with a fixed time per step.

    Like a real engine, it batches all waiting streams, and a stream that misses a step waits for
    the next. A resumed reply gets the same candidates as a reply that starts from nothing.
    """

    def __init__(self, llm: Llm, step_s: float) -> None:
        self._llm = llm
        self._step_s = step_s
        self._recorded: dict[tuple[str, tuple[int, ...]], DecodeResponse] = {}
        self._batcher = Batcher(self._step, capacity=10_000)

    @asynccontextmanager
    async def open(self, prompt: Prompt) -> AsyncIterator[_Stream]:
        real: Stream | None = None
        resumed_at: int | None = None

        async def step(reply_ids: list[int], _text: str) -> DecodeResponse:
            nonlocal real, resumed_at
            resumed_at = len(reply_ids) if resumed_at is None else resumed_at
            key = prompt.messages[-1].content, tuple(reply_ids[resumed_at:])
            if key not in self._recorded:
                real = real or await exits.enter_async_context(self._llm.open(prompt))
                self._recorded[key] = await real.candidates(list(key[1]))
                self._recorded[key].queue_ms = 0
            if self._step_s:
                await self._batcher.submit(None, 1, stream=stream)
            return self._recorded[key]

        async with AsyncExitStack() as exits:
            stream = _Stream(step)
            exits.callback(self._batcher.stop_expecting, stream)
            yield stream

    async def describe(self) -> DescribeResponse:
        return await self._llm.describe()

    def _step(self, jobs: list[None]) -> list[None]:
        time.sleep(self._step_s)
        return jobs
