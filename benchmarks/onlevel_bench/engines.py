"""The benchmarks of onlevel against its LLM's engine running alone."""

import asyncio
import subprocess
from contextlib import aclosing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import orjson
from gguf import GGUFReader

from onlevel.errors import FailedPrecondition
from onlevel.v1.llm_pb2 import Prompt
from onlevel.v1.orchestrator_pb2 import GenerateRequest
from onlevel_bench.rig import EVERY_TOKEN, Arm, Rig, asked, decode_rate, over_grpc, together
from onlevel_llm.engines.llama_cpp.convert import converted
from onlevel_llm.engines.openai.streams import chat_messages
from onlevel_llm.engines.openai.upstream import Upstream
from onlevel_llm.service import LlmService
from onlevel_load.driver import Sample
from onlevel_load.senders import Generate
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Level
from onlevel_orchestrator.lesson import Lesson
from onlevel_orchestrator.options import Options
from onlevel_orchestrator.tutor_prompt import with_tutor_prompt
from onlevel_settings.llm import is_url

LLAMA_CPP_TARGETS = {1: 0.9, 8: 1.5}
REMOTE_TARGET = 0.8
# This is about the length of the tutor prompt with a question.
PROMPT_TOKENS = 72


async def llama_cpp(rig: Rig) -> None:
    """Uncontrolled replies over gRPC, against the bare decode steps of llama.cpp's own programs."""
    if not rig.llama_cpp:
        rig.report.notes.append("llama-cpp: skipped, since --llama-cpp was not given.")
        return
    name, threads = rig.settings.llm.models["en"], rig.settings.llm.threads
    with TemporaryDirectory() as folder:
        reference = Path(folder, "q4_k_m.gguf")
        await _run(
            rig.llama_cpp / "llama-quantize", converted(name, "bfloat16"), reference, "Q4_K_M"
        )
        _compare_weights(rig, converted(name, "q4_k_m"), reference)
        bench = rig.llama_cpp / "llama-batched-bench"

        async def theirs(streams: int, _number: int) -> float:
            sizes = "-npp", PROMPT_TOKENS, "-ntg", rig.tokens, "-npl", streams, "-c", 2048
            flags = "-pps", "-kvu", "-t", threads, "--output-format", "jsonl"
            output = await _run(bench, "-m", reference, *sizes, *flags)
            return float(orjson.loads(output.strip().splitlines()[-1])["speed_tg"])

        async with over_grpc(rig.services(rig.llm(dtype="q4_k_m"))) as generate:
            for streams, target in LLAMA_CPP_TARGETS.items():
                ours = partial(_rate, rig, generate, "baseline", streams)
                await _compare(
                    rig, f"llama-cpp: {streams} at a time", ours, partial(theirs, streams), target
                )


async def remote(rig: Rig) -> None:
    """Fusion at every token through another server, against that server's plain replies."""
    url = rig.settings.llm.models["en"]
    if not is_url(url):
        rig.report.notes.append("remote: skipped, since --model is not a URL.")
        return
    upstream = Upstream(url, rig.settings.llm)

    async def plain_reply(request: GenerateRequest) -> Sample:
        messages = with_tutor_prompt(
            request.messages, Lesson(rig.learners.meter, Learner(Level.A1))
        )
        body = {"messages": chat_messages(Prompt(messages=messages)), "max_tokens": rig.tokens}
        sampling = {"temperature": Options.temperature, "top_k": Options.top_k}
        sample = Sample()
        async for chunk in upstream.stream(body | sampling):
            if any(choice["delta"].get("content") for choice in chunk["choices"]):
                sample.arrivals.append((perf_counter(), 1))
        return sample

    async def theirs(streams: int, number: int) -> float:
        return decode_rate(
            await asyncio.gather(*map(plain_reply, asked(Level.A1, streams, number)))
        )

    async with (
        aclosing(upstream),
        over_grpc(rig.services(LlmService(rig.settings.llm))) as generate,
    ):
        for streams in (1, 8):
            ours = partial(_rate, rig, generate, "fudge", streams)
            await _compare(
                rig, f"remote: {streams} at a time", ours, partial(theirs, streams), REMOTE_TARGET
            )


async def _rate(rig: Rig, generate: Generate, method: str, streams: int, number: int) -> float:
    requests = asked(
        Level.A1, streams, number, method=method, preset=EVERY_TOKEN, max_tokens=rig.tokens
    )
    return decode_rate(await together(generate, requests))


async def _compare(
    rig: Rig, case: str, ours: Arm[float], theirs: Arm[float], target: float
) -> None:
    rates = await rig.interleave({"ours": ours, "theirs": theirs})
    rig.compare(case, "tokens/s", rates["ours"], rates["theirs"], at_least=target)


def _compare_weights(rig: Rig, ours: Path, reference: Path) -> None:
    """With the same weights in the same engine, the KL divergence from float32 is the same."""
    theirs = {tensor.name: tensor.data for tensor in GGUFReader(reference).tensors}
    same = [np.array_equal(own.data, theirs[own.name]) for own in GGUFReader(ours).tensors]
    rig.compare("llama-cpp: tensors equal to its Q4_K_M", "tensors", [sum(same)], [len(same)], 1)


async def _run(*command: object) -> str:
    words = list(map(str, command))
    try:
        done = await asyncio.to_thread(subprocess.run, words, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise FailedPrecondition(f"--llama-cpp: {error}") from None
    return done.stdout.decode()
