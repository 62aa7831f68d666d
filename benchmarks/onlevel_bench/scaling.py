"""Benchmarks of scaling with concurrency, turns and reply length, and of cold start."""

import asyncio
import os
import subprocess
import sys
import time
from functools import partial
from itertools import cycle

import psutil

from onlevel.errors import FailedPrecondition
from onlevel.v1.common_pb2 import Message
from onlevel.v1.orchestrator_pb2 import Progress
from onlevel.v1.predictor_pb2 import PredictRequest
from onlevel_bench.rig import EVERY_TOKEN, MOST_STREAMS, Rig, asked, decode_rate, together
from onlevel_bench.stand_ins import Replay
from onlevel_load.driver import Sample
from onlevel_load.senders import Generate, receive
from onlevel_load.traffic import question
from onlevel_meter.levels import Language, Level

# The simulated LLM's step time: how long four A6000s take to read a 72B model's weights.
PACE_S = 0.046
PACED_STREAMS = [32, 64, 128, MOST_STREAMS]
KEPT_PACE = 0.8
TURNS = 10


async def paced(rig: Rig) -> None:
    """Doubles the streams until throughput falls below `KEPT_PACE` of the simulated LLM's.

    The target applies with `run_ahead`, which the six-GPU profile uses.
    """
    replay = Replay(rig.llm(dtype=rig.dtype), PACE_S)

    async def arm(streams: int, run_ahead: bool, _: int) -> list[Sample]:
        requests = asked(
            Level.A1, streams, 0, predictor="modernbert", max_tokens=rig.tokens, preset=EVERY_TOKEN
        )
        return await together(await _with_empty_cache(rig, replay, run_ahead), requests)

    for streams in PACED_STREAMS:
        # The warm-up makes the recording, and the rounds ask for the same replies again.
        arms = {ahead: partial(arm, streams, ahead) for ahead in (True, False)}
        runs, in_turn = (await rig.interleave(arms, rig.few_rounds)).values()
        case, pace = f"paced: {streams} streams", [streams / PACE_S] * len(runs)
        target = KEPT_PACE if streams == PACED_STREAMS[0] else None
        ratio = rig.compare(case, "tokens/s", [*map(decode_rate, runs)], pace, target)
        rig.compare(f"{case}, without run_ahead", "tokens/s", [*map(decode_rate, in_turn)], pace)
        rig.explain(case, runs)
        if ratio < KEPT_PACE:
            rig.report.notes.append(f"The pace falls below {KEPT_PACE} by {streams} streams.")
            return
    rig.report.notes.append(f"The pace holds at {streams} streams, the most that were tried.")


async def turns(rig: Rig) -> None:
    generate = rig.services(rig.llm(dtype=rig.dtype)).orchestrator.generate

    async def conversation(number: int) -> list[float]:
        """The last turn repeats the first one's words, so the two add equally many tokens."""
        [request] = asked(Level.A1, 1, number, max_tokens=rig.tokens)
        opening, waits = request.messages.pop().content, []
        between = [question(Language.ENGLISH, 100 + number * TURNS + n) for n in range(TURNS - 2)]
        for said in [opening, *between, opening] if number else [opening, between[0]]:
            request.messages.append(Message(role="user", content=said))
            reply = await receive(generate, request, sample := Sample())
            request.messages.append(Message(role="assistant", content=reply.text))
            waits.append((sample.arrivals[0][0] - sample.sent) * 1000)
        return waits

    [runs] = (await rig.interleave({0: conversation}, rig.few_rounds)).values()
    last, first = [waits[-1] for waits in runs], [waits[0] for waits in runs]
    rig.compare(f"turns: first token, turn {TURNS} ÷ turn 1", "ms", last, first, at_most=1.5)


async def long_reply(rig: Rig) -> None:
    """The same greedy steps, replayed at no cost after 10 tokens and after 1,000."""
    replay = Replay(rig.llm(dtype=rig.dtype), step_s=0)
    [request] = asked(Level.A1, 1, 0, temperature=0, max_tokens=rig.tokens, preset=EVERY_TOKEN)
    pieces = [piece async for piece in rig.services(replay).orchestrator.generate(request)]

    async def arm(position: int, _: int) -> float:
        sent = Progress()
        for piece in cycle(pieces):
            if len(sent.token_ids) >= position:
                break
            sent.text += piece.text
            sent.token_ids.extend(piece.token_ids)
        sent.text += "\n"
        request.resume.CopyFrom(sent)
        request.max_tokens = len(sent.token_ids) + rig.tokens
        return 1000 / decode_rate(await together(await _with_empty_cache(rig, replay), [request]))

    runs = await rig.interleave({at: partial(arm, at) for at in (10, 1000)}, rig.rounds * 3)
    rig.compare("long-reply: token 1,000 ÷ token 10", "ms/token", runs[1000], runs[10], at_most=1.2)


async def start_up(rig: Rig) -> None:
    for level in (Level.A1, Level.N5):
        start = partial(_first_token, level, rig.settings.llm.models[level.language])
        runs = [await asyncio.to_thread(start, number) for number in range(rig.few_rounds)]
        rig.state(f"start-up: to the first token ({level.language})", "s", [s for s, _ in runs])
        rig.state(f"start-up: peak memory ({level.language})", "MiB", [mib for _, mib in runs])


def _first_token(level: Level, model: str, number: int) -> tuple[float, float]:
    """Seconds and peak MiB for a new `onlevel chat`, with the default settings."""
    command = [sys.executable, "-c", "from onlevel_cli.main import main; main()", "chat"]
    command += [question(level.language, number), "--level", level, "--model", model]
    start, peak = time.perf_counter(), 0
    with psutil.Popen([*command, "--max-tokens", "1", "--json"], stdout=subprocess.PIPE) as chat:
        os.set_blocking(chat.stdout.fileno(), False)
        # Polled, because the kernel's own peak for a child starts from its parent's.
        while not (answered := chat.stdout.read()) and chat.poll() is None:
            peak = max(peak, chat.memory_info().rss)
            time.sleep(0.02)
        seconds = time.perf_counter() - start
    if not answered:
        raise FailedPrecondition(f"`onlevel chat --level {level}` failed")
    return seconds, peak / 2**20


async def _with_empty_cache(rig: Rig, replay: Replay, run_ahead: bool = False) -> Generate:
    """A replayed reply would otherwise find every one of its texts already scored."""
    services = rig.services(replay, run_ahead=run_ahead)
    await services.predictor.predict(PredictRequest(level="A1", predictor="both", candidates=["a"]))
    return services.orchestrator.generate
