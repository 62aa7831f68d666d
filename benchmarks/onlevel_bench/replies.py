"""End-to-end latency of replies that stop naturally: the default preset against `baseline`."""

import asyncio
from functools import partial
from statistics import fmean
from time import perf_counter
from typing import NamedTuple

from onlevel.v1.orchestrator_pb2 import GenerateRequest
from onlevel_bench.rig import Rig, asked, over_grpc
from onlevel_llm.service import LlmService
from onlevel_load.senders import Generate
from onlevel_meter.levels import Level
from onlevel_meter.sentences import ends_sentence

MAX_TOKENS = 128
TARGETS_BY_STREAMS = {1: 1.3, 8: 1.6}


class Times(NamedTuple):
    """Seconds from the request."""

    first_words: float
    first_sentence: float
    whole: float


async def english(rig: Rig) -> None:
    await _against_baseline(rig, "replies", Level.A1)


async def japanese(rig: Rig) -> None:
    await _against_baseline(rig, "replies-japanese", Level.N5)


async def _against_baseline(rig: Rig, case: str, level: Level) -> None:
    llm = LlmService(rig.settings.llm.model_copy(update={"dtype": rig.dtype}))
    async with over_grpc(rig.services(llm)) as generate:

        async def arm(method: str, streams: int, number: int) -> Times:
            count = streams if number else 1
            requests = asked(level, count, number, method=method, max_tokens=MAX_TOKENS)
            times = await asyncio.gather(*(_time(generate, request) for request in requests))
            return Times(*map(fmean, zip(*times, strict=True)))

        for streams, target in TARGETS_BY_STREAMS.items():
            arms = {method: partial(arm, method, streams) for method in ("fudge", "baseline")}
            # Replies differ in length, so a lone stream needs more of them for a steady figure.
            runs = await rig.interleave(arms, rig.rounds * (3 if streams == 1 else 1))
            ours, theirs = runs.values()
            name = f"{case}: {streams} at a time"
            wholes = [t.whole for t in ours], [t.whole for t in theirs]
            rig.compare(name, "s", *wholes, at_most=target)
            starts = [t.first_words for t in ours], [t.first_sentence for t in theirs]
            rig.compare(f"{name}, first words ÷ its first sentence", "s", *starts, at_most=1)


async def _time(generate: Generate, request: GenerateRequest) -> Times:
    start, text, first_words, first_sentence = perf_counter(), "", 0.0, 0.0
    async for piece in generate(request):
        text, now = text + piece.text, perf_counter() - start
        first_words = first_words or now
        first_sentence = first_sentence or now * ends_sentence(text, "")
    return Times(first_words, first_sentence or now, now)
