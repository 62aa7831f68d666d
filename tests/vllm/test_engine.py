"""The engine contract, and what is particular to vLLM, on its CPU build."""

import asyncio
import json
import multiprocessing
from contextlib import asynccontextmanager
from itertools import chain

import psutil
import pytest

from llm import test_engine_contract as contract
from llm.test_engine_contract import MAX_STREAMS, random_tokens, write
from models import CHAT_MODEL
from onlevel import Client
from onlevel.calls import generate_request
from onlevel.errors import Unavailable
from onlevel_host.assembly import Services
from onlevel_llm import batched_engine
from onlevel_llm.service import LlmService
from onlevel_settings import Settings
from onlevel_settings.llm import LlmSettings
from processes import serving, wait_until

BLOCK_TOKENS = 32
# Room for three full contexts, so that eight long streams must take turns.
ON_CPU = {"enforce_eager": True, "block_size": BLOCK_TOKENS, "num_gpu_blocks_override": 121}
# The CPU build makes a pipeline's buffers in a warm-up, which it skips when told to be eager.
PIPELINED_ON_CPU = ON_CPU | {"enforce_eager": False, "compilation_config": {"mode": 1}}


def scheduler_of(engine):
    return engine.runner.vllm.engine_core.engine_core.scheduler


async def settle(engine):
    await asyncio.wrap_future(engine.batcher.thread.submit(lambda: None))


async def replies(services, questions, max_tokens):
    async def reply(seed, question):
        request = generate_request(
            question, "A1", seed=seed, max_tokens=max_tokens, predictor="lexicon"
        )
        return [piece async for piece in services.orchestrator.generate(request)][-1].reply.text

    return await asyncio.gather(*(reply(*numbered) for numbered in enumerate(questions)))


async def assert_same_replies_as_transformers(service, settings, max_tokens):
    questions = ["Why do volcanoes erupt?", "What is inflation?", "How do vaccines work?"]
    plain = settings.model_dump(include={"model", "device", "dtype"})
    services = Services(Settings(llm=plain))
    expected = await replies(services, questions, max_tokens)
    services.llm = service
    del services.orchestrator
    assert all(expected)
    assert await replies(services, questions, max_tokens) == expected


@asynccontextmanager
async def running(settings):
    service = LlmService(settings)
    engine = (await service.load("en")).engine
    try:
        yield service
    finally:
        engine.batcher.thread.submit(engine.runner.vllm.engine_core.shutdown).result()


class TestOneRank(contract.TestEngine):
    @classmethod
    def engine_settings(cls):
        return {"engine": "vllm", "vllm": ON_CPU}

    @pytest.fixture(scope="class")
    @classmethod
    async def service(cls, settings):
        async with running(settings) as service:
            yield service

    @pytest.fixture(autouse=True)
    async def accounts_balance(self, engine):
        free = engine.budget.free_blocks
        yield
        await settle(engine)
        assert engine.budget.free_blocks == free
        assert scheduler_of(engine).requests == {}
        assert engine.runner.vllm.get_num_unfinished_requests() == 0

    @pytest.fixture
    def steps(self, engine, monkeypatch):
        """For each forward pass, how many tokens of each stream it computed."""
        scheduler, steps = scheduler_of(engine), []
        schedule = scheduler.schedule

        def recording(*arguments):
            output = schedule(*arguments)
            if output.num_scheduled_tokens:
                steps.append(list(output.num_scheduled_tokens.values()))
            return output

        monkeypatch.setattr(scheduler, "schedule", recording)
        return steps

    async def test_same_replies_as_the_transformers_engine(self, service, settings):
        await assert_same_replies_as_transformers(service, settings, max_tokens=30)

    async def test_streams_in_step_share_each_pass(self, engine, steps):
        prompts = [random_tokens(100 + n, 10) for n in range(MAX_STREAMS)]
        await asyncio.gather(*(write(engine, prompt, steps=20) for prompt in prompts))
        assert steps == [[10] * MAX_STREAMS] + [[1] * MAX_STREAMS] * 19

    async def test_a_rewind_recomputes_only_when_it_enters_a_full_block(self, engine, steps):
        token_ids, full = random_tokens(110, 100), 2 * BLOCK_TOKENS
        async with engine.open() as context:
            for length in (full + 5, full + 3, full - 1):
                await context.next_tokens([*token_ids[: length - 1], 500])
        assert steps == [[full + 5], [1], [BLOCK_TOKENS - 1]]

    async def test_a_long_prompt_enters_beside_the_replies_in_progress(self, engine, steps):
        await asyncio.gather(
            write(engine, random_tokens(111, 10), steps=6),
            write(engine, random_tokens(112, 1200), steps=1),
        )
        assert max(chain(*steps)) == 512
        assert any(1 in step and max(step) > 1 for step in steps)

    async def test_streams_that_overflow_the_cache_take_turns(self, engine, check):
        # Four fill the cache exactly, and then each needs one more block.
        streams = [write(engine, random_tokens(120 + n, 958), steps=6) for n in range(MAX_STREAMS)]
        for exchanges in await asyncio.wait_for(asyncio.gather(*streams), timeout=60):
            check(*exchanges[-1])

    async def test_a_silent_stream_gives_up_its_blocks(self, engine, check, monkeypatch):
        monkeypatch.setattr(batched_engine, "IDLE_S", 0.01)
        prompt = random_tokens(130, 100)
        async with engine.open() as context:
            await context.next_tokens(prompt)
            await asyncio.sleep(0.05)
            await settle(engine)
            assert scheduler_of(engine).requests == {}
            check([*prompt, 500], await context.next_tokens([*prompt, 500]))


class TestTwoTensorRanks(TestOneRank):
    @classmethod
    def engine_settings(cls):
        return {"engine": "vllm", "vllm": ON_CPU, "tensor_parallel": 2}


class TestTwoPipelineStages(TestOneRank):
    @classmethod
    def engine_settings(cls):
        return {"engine": "vllm", "vllm": PIPELINED_ON_CPU, "pipeline_parallel": 2}


async def test_a_real_model_writes_the_same_replies_until_a_rank_dies():
    settings = LlmSettings(
        model=CHAT_MODEL,
        engine="vllm",
        device="cpu",
        dtype="float32",
        pipeline_parallel=2,
        max_context_tokens=1024,
        vllm=PIPELINED_ON_CPU,
    )
    others = set(multiprocessing.active_children())
    async with running(settings) as service:
        await assert_same_replies_as_transformers(service, settings, max_tokens=30)
        rank, _ = set(multiprocessing.active_children()) - others
        engine = (await service.load("en")).engine
        stream = asyncio.create_task(write(engine, random_tokens(1, 10), steps=900))
        await asyncio.sleep(0.5)
        rank.kill()
        for attempt in (stream, write(engine, random_tokens(2, 10), steps=1)):
            with pytest.raises(Unavailable, match="vLLM has stopped"):
                await asyncio.wait_for(attempt, timeout=60)


def test_a_server_keeps_its_ranks_on_loopback_and_exits_when_an_idle_rank_dies(tiny_model):
    llm = json.dumps(
        {"engine": "vllm", "tensor_parallel": 2, "vllm": ON_CPU, "max_context_tokens": 1024}
    )
    elsewhere = {"VLLM_HOST_IP": "0.0.0.0", "GLOO_SOCKET_IFNAME": "eth0"}
    with serving("--model", tiny_model, ONLEVEL_LLM=llm, **elsewhere) as server:
        wait_until(lambda: server.log("serving") or server.process.poll(), timeout=400)
        assert Client(server.address).generate("Hi", "A1", max_tokens=5).completion_tokens == 5
        children = psutil.Process(server.process.pid).children()
        doomed, other = (child for child in children if "Worker" in child.cmdline()[0])
        listening = [s for s in psutil.net_connections("tcp") if s.status == psutil.CONN_LISTEN]
        assert any(each.pid == doomed.pid for each in listening)
        assert {each.laddr.ip.removeprefix("::ffff:") for each in listening} == {"127.0.0.1"}
        doomed.kill()
        assert server.process.wait(timeout=90) != 0
        assert "vLLM has stopped" in server.log_file.read_text()
        assert not other.is_running()
