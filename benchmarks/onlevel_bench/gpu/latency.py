"""Milliseconds a token: the predictor's, the paper's way to the same scores, and the engine's."""

import asyncio
import random
from time import perf_counter

import torch
from transformers import AutoModelForSequenceClassification

from onlevel.v1.predictor_pb2 import PredictRequest
from onlevel_llm.batched_engine import MAX_TOP_K, BatchedEngine
from onlevel_meter.levels import Level
from onlevel_predictor.checkpoint import load_tokenizer
from onlevel_predictor.modernbert import ModernBert

SENTENCE_WORDS = 16
PROMPT_TOKENS = 128
_WORDS = """
the a my your this that one two old new big small good long water house school friend family day
night time people work city food book music rain sun is was has can will make take see go come like
want know think very often never and but because when in on with from about after
"""


def _steps(seed: str, tokens: int) -> list[tuple[str, list[str]]]:
    """One stream's prefix and candidates at each token. It goes on with the first candidate."""
    rng, pool, steps = random.Random(seed), _WORDS.split(), []
    # Streams start at different places in a sentence, and a short run still sees long prefixes.
    words = [f" {word}" for word in rng.choices(pool, k=rng.randrange(SENTENCE_WORDS))]
    for _ in range(tokens):
        candidates = [f" {word}" for word in rng.sample(pool, MAX_TOP_K)]
        steps.append(("".join(words).lstrip(), candidates))
        words = [*words, candidates[0]] if len(words) < SENTENCE_WORDS else []
    return steps


async def predictor_ms(predictor: ModernBert, streams: int, tokens: int, lazy: bool) -> list[float]:
    """Each token's wait, while `streams` replies ask without a pause.

    Random weights can't say how many candidates lazy scoring needs. So it scores the leader at each
    token and four more at every third, which is 2.3 a token; real replies need 1.2 to 2.8.
    """

    async def stream(number: int) -> list[float]:
        waits = []
        for step, (prefix, candidates) in enumerate(_steps(f"{streams} {lazy} {number}", tokens)):
            calls = [candidates[:1], candidates[1:5]][: 1 + ((number + step) % 3 == 0)]
            start = perf_counter()
            for asked in calls if lazy else [candidates]:
                await predictor.predict(PredictRequest(prefix=prefix), Level.A1, asked)
            waits.append((perf_counter() - start) * 1000)
        # The first token finds nothing in the cache.
        return waits[1:]

    return [wait for waits in await asyncio.gather(*map(stream, range(streams))) for wait in waits]


@torch.inference_mode()
def paper_ms(path: str, device: torch.device, tokens: int) -> list[float]:
    """The sentence with each of the top 50 tokens, as one padded batch through transformers."""
    kind, tokenizer = AutoModelForSequenceClassification, load_tokenizer(path)
    model, waits = kind.from_pretrained(path, dtype=torch.bfloat16, device_map=device), []
    # The first round warms up every shape, as capturing the graphs does for onlevel.
    for prefix, candidates in _steps("1 False 0", tokens) * 2:
        start = perf_counter()
        texts = [prefix + candidate for candidate in candidates]
        batch = tokenizer(texts, padding=True, return_tensors="pt").to(device)
        model(batch["input_ids"], attention_mask=batch["attention_mask"]).logits.tolist()
        waits.append((perf_counter() - start) * 1000)
    return waits[tokens + 1 :]


async def engine_ms(engine: BatchedEngine, streams: int, tokens: int) -> list[float]:
    async def stream(number: int) -> list[float]:
        token_ids, waits = [*range(PROMPT_TOKENS), number], []
        async with engine.open() as context:
            for _ in range(tokens):
                start = perf_counter()
                token_ids.append((await context.next_tokens(token_ids)).token_ids[0])
                waits.append((perf_counter() - start) * 1000)
        return waits[1:]

    return [wait for waits in await asyncio.gather(*map(stream, range(streams))) for wait in waits]
