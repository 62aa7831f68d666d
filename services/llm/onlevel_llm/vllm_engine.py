"""The vLLM back end: one model on one GPU or many."""

import asyncio
import logging
import math
import os
import time
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from onlevel.errors import FailedPrecondition, Unavailable
from onlevel_llm.engine import MAX_TOP_K, TopK
from onlevel_llm.vllm_blocks import Blocks
from onlevel_runtime.batching import Batcher
from onlevel_settings.llm import LlmSettings

# A stream silent for this long gives up its blocks. It can still go on, from the prefix cache.
IDLE_S = 10.0
# The most of one prompt that a step takes, so that the replies in progress keep moving.
PROMPT_PIECE_TOKENS = 512

log = logging.getLogger(__name__)


def engine_arguments(name: str, settings: LlmSettings) -> dict[str, Any]:
    """vLLM's `EngineArgs` for these settings."""
    longest = settings.max_context_tokens or PROMPT_PIECE_TOKENS
    defaults = {
        "enable_prefix_caching": True,
        "long_prefill_token_threshold": min(PROMPT_PIECE_TOKENS, longest),
        "disable_log_stats": True,
    }
    fixed = {
        "model": name,
        "dtype": settings.dtype,
        "tensor_parallel_size": settings.tensor_parallel,
        "pipeline_parallel_size": settings.pipeline_parallel,
        "data_parallel_size": 1,
        "max_model_len": settings.max_context_tokens,
        "max_num_seqs": settings.max_streams,
        "max_logprobs": MAX_TOP_K,
        "logprobs_mode": "raw_logits",
        "skip_tokenizer_init": True,
        # Both run ahead on tokens of vLLM's own choosing.
        "async_scheduling": False,
        "speculative_config": None,
    }
    if clashes := sorted(fixed.keys() & settings.vllm.keys()):
        raise FailedPrecondition(
            f"llm.vllm: remove {', '.join(clashes)}, which onlevel sets from its own settings"
        )
    return defaults | settings.vllm | fixed


class VllmEngine:
    def __init__(self, name: str, settings: LlmSettings) -> None:
        arguments = engine_arguments(name, settings)
        os.environ["VLLM_ENABLE_V1_MULTIPROCESSING"] = "0"  # Or vLLM would step by itself.
        os.environ.setdefault("VLLM_WORKER_MULTIPROC_METHOD", "spawn")  # gRPC can't be forked.
        os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")
        os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
        try:
            from onlevel_llm.vllm_sessions import Sessions
        except ImportError as error:
            raise FailedPrecondition(
                f"the vllm engine needs `pip install '.[vllm]'` ({error})"
            ) from error
        self.batcher = Batcher(self._step, settings.max_streams)
        try:
            self.sessions = self.batcher.thread.submit(Sessions, arguments).result()
        except Exception as error:
            raise FailedPrecondition(f"vLLM can't start: {' '.join(str(error).split())}") from error
        config = self.sessions.vllm.vllm_config
        self.block_tokens: int = config.cache_config.block_size
        # vLLM keeps one block for itself.
        self.blocks = Blocks(config.cache_config.kv_cache_size_tokens // self.block_tokens - 1)
        self.context_tokens: int = min(
            config.model_config.max_model_len, self.blocks.free * self.block_tokens
        )
        self.vocabulary_size: int = config.model_config.get_vocab_size()
        self.failure: str | None = None
        self.sessions.vllm.model_executor.register_failure_callback(self._fail)

    @asynccontextmanager
    async def open(self) -> AsyncIterator["_Context"]:
        context = _Context(self)
        try:
            yield context
        finally:
            context.release()

    def _step(self, questions: list[tuple[Hashable, list[int]]]) -> list[TopK | None]:
        if not self.failure:
            try:
                return self.sessions.step(questions)
            except Exception:
                log.exception("a step of vLLM failed")
                self._fail()
        raise Unavailable(self.failure)

    def _fail(self) -> None:
        self.failure = "vLLM has stopped; see the LLM service's log"


class _Context:
    def __init__(self, engine: VllmEngine) -> None:
        self._engine = engine
        self._idle: asyncio.TimerHandle | None = None

    async def next_tokens(self, token_ids: list[int]) -> TopK:
        if self._idle:
            self._idle.cancel()
        try:
            queue_ms = await self._make_room(len(token_ids))
            question = (self, list(token_ids))
            while True:
                done = await self._engine.batcher.submit(question, 1, stream=self)
                queue_ms += done.queue_ms
                if done.result:
                    return replace(done.result, queue_ms=queue_ms)
        finally:
            self._idle = asyncio.get_running_loop().call_later(IDLE_S, self.release)

    def release(self) -> None:
        engine = self._engine
        if self._idle:
            self._idle.cancel()
        engine.batcher.stop_expecting(self)
        # Queued behind the step in progress, and so ahead of any that uses the freed blocks.
        engine.batcher.thread.submit(engine.sessions.end, self)
        engine.blocks.give_back(self)

    async def _make_room(self, tokens: int) -> float:
        """Returns the milliseconds waited."""
        start, blocks = time.perf_counter(), math.ceil(tokens / self._engine.block_tokens)
        if not self._engine.blocks.grow(self, blocks):
            self.release()
            await self._engine.blocks.wait_for(self, blocks)
        return (time.perf_counter() - start) * 1000
