"""The `Send` functions, which each make one kind of call and record its timings in a `Sample`."""

from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing
from itertools import count
from typing import TypeAlias, Unpack

import orjson

from onlevel.calls import GenerateOptions, generate_request
from onlevel.errors import OnlevelError
from onlevel.v1.orchestrator_pb2 import GenerateRequest, GenerateResponse, Reply
from onlevel.v1.predictor_pb2 import PredictRequest
from onlevel_load.driver import Sample, Send
from onlevel_load.server import CHAT_PATH, Server
from onlevel_load.traffic import question
from onlevel_meter.levels import Level
from onlevel_orchestrator.ports import Predictor

Generate: TypeAlias = Callable[[GenerateRequest], AsyncGenerator[GenerateResponse]]


def questions(
    level: Level, first: int = 0, **options: Unpack[GenerateOptions]
) -> Iterator[GenerateRequest]:
    for number in count(first):
        yield generate_request(question(level.language, number), level, **options)


async def receive(generate: Generate, request: GenerateRequest, sample: Sample) -> Reply:
    async with aclosing(generate(request)) as pieces:
        async for piece in pieces:
            sample.arrive(len(piece.token_ids))
    cost = piece.reply.cost
    sample.costs = {
        "queue_ms": cost.queue_ms,
        "llm_ms": cost.llm_ms,
        "predictor_ms": cost.predictor_ms,
        # This is clamped at 0 because `overgenerate` writes its drafts concurrently, so their
        # summed times can exceed the total.
        "fusion_ms": max(cost.total_ms - cost.queue_ms - cost.llm_ms - cost.predictor_ms, 0),
        "wire_ms": sample.elapsed_ms - cost.total_ms,
        "llm_steps": cost.llm_steps,
        "scored_candidates": cost.scored_candidates,
    }
    return piece.reply


def grpc_replies(server: Server, requests: Iterator[GenerateRequest]) -> Send:
    async def send(sample: Sample) -> None:
        await receive(server.client.send, next(requests), sample)

    return send


def http_replies(server: Server, requests: Iterator[GenerateRequest]) -> Send:
    async def send(sample: Sample) -> None:
        request = next(requests)
        body = {
            "messages": [{"role": m.role, "content": m.content} for m in request.messages],
            "stream": True,
            "stream_options": {"include_usage": True},
        } | {f: getattr(request, f) for f in ("level", "method", "predictor", "max_tokens", "seed")}
        with server.http() as http:
            async with http.sse(CHAT_PATH, method="POST", json=body) as events:
                events.response.raise_for_status()
                async for event in events:
                    if event.data != "[DONE]":
                        _note_chunk(event.data, sample)

    return send


def _note_chunk(data: str, sample: Sample) -> None:
    chunk = orjson.loads(data)
    if "error" in chunk:
        raise OnlevelError(chunk["error"]["message"])
    if any(choice["delta"].get("content") for choice in chunk["choices"]):
        sample.arrive(1)
    # Chunks carry no token counts, so each was counted as one token. The last one is corrected so
    # that the sum matches the reported usage.
    if chunk.get("usage") and sample.arrivals:
        time, _ = sample.arrivals.pop()
        sample.arrivals.append((time, chunk["usage"]["completion_tokens"] - sample.tokens))


def predictions(predictor: Predictor, requests: Iterator[PredictRequest]) -> Send:
    async def send(sample: Sample) -> None:
        response = await predictor.predict(next(requests))
        sample.costs = {
            "queue_ms": response.queue_ms,
            "predictor_ms": response.compute_ms,
            "wire_ms": sample.elapsed_ms - response.queue_ms - response.compute_ms,
            "batch_size": response.batch_size,
            "computed_texts": response.computed_texts,
            "cached_texts": response.cached_texts,
        }

    return send
