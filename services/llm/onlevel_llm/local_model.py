"""A model that runs in this process: its tokenizer, and the engine that batches its steps."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property

from llguidance import LLTokenizer

from onlevel.errors import ContextLengthExceeded, InvalidArgument, OnlevelError
from onlevel.v1.llm_pb2 import DecodeResponse, Prompt
from onlevel_llm.batched_engine import BatchedContext, BatchedEngine
from onlevel_llm.json_constraint import JsonConstraint
from onlevel_llm.model import Model, Stream
from onlevel_llm.tokenizer import ChatTokenizer
from onlevel_runtime.json_grammar import grammar_tokenizer, schema_matcher


@dataclass
class LocalModel(Model):
    engine: BatchedEngine
    tokenizer: ChatTokenizer

    @property
    def failure(self) -> str | None:
        return self.engine.runner.failure

    @asynccontextmanager
    async def open(self, prompt: Prompt) -> AsyncIterator[Stream]:
        prompt_ids = await asyncio.to_thread(self.tokenizer.encode, prompt.messages)
        limit = self.engine.context_tokens
        if len(prompt_ids) + max(min(prompt.reserved_tokens, limit // 4), 1) > limit:
            raise ContextLengthExceeded(
                f"messages: their {len(prompt_ids):,} tokens leave no room in the model's "
                f"context of {limit:,} {ContextLengthExceeded.MARK}"
            )
        constraint = None
        if prompt.json_schema:
            constraint = await asyncio.to_thread(self._constraint, prompt.json_schema)
        async with self.engine.open() as context:
            yield _LocalStream(self, context, prompt_ids, prompt.top_k, constraint)

    def _constraint(self, schema: str) -> JsonConstraint:
        matcher = schema_matcher(schema, self._grammar_tokenizer)
        return JsonConstraint(matcher, self.tokenizer.token_bytes)

    @cached_property
    def _grammar_tokenizer(self) -> LLTokenizer:
        return grammar_tokenizer(self.tokenizer.token_bytes)


@dataclass
class _LocalStream:
    model: LocalModel
    context: BatchedContext
    prompt_ids: list[int]
    top_k: int
    constraint: JsonConstraint | None

    async def candidates(self, reply_ids: list[int], reply_text: str = "") -> DecodeResponse:
        """The tokens that could follow the reply so far. A shorter or changed reply rewinds."""
        token_bytes = self.model.tokenizer.token_bytes
        room = self.model.engine.context_tokens - len(self.prompt_ids)
        if len(reply_ids) >= room:
            raise InvalidArgument("token_ids: the reply no longer fits the model's context")
        # Inside the engine, such an id would fail the whole batch.
        if max(so_far := self.prompt_ids + reply_ids) >= self.model.engine.vocabulary_size:
            raise InvalidArgument("token_ids: not in the model's vocabulary")
        top = await self.context.next_tokens(so_far)
        if not math.isfinite(top.logits[0]):
            raise OnlevelError("the model's logits are not numbers; try another dtype")
        if self.constraint:
            top = await asyncio.to_thread(self.constraint.allowed, reply_ids, top)
        token_ids = top.token_ids[: self.top_k]
        return DecodeResponse(
            token_ids=token_ids,
            logits=top.logits[: self.top_k],
            # A model's output layer may be padded beyond its tokenizer.
            token_bytes=[token_bytes.get(token_id, b"") for token_id in token_ids],
            prompt_tokens=len(self.prompt_ids),
            max_reply_tokens=room,
            queue_ms=top.queue_ms,
        )
