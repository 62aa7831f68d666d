"""What every engine must do. tests/vllm runs this same class on vLLM, with one rank and more."""

import asyncio
import random
from itertools import chain

import pytest
import torch
from transformers import AutoModelForCausalLM

from onlevel.errors import InvalidArgument
from onlevel.v1.common_pb2 import Message
from onlevel.v1.llm_pb2 import Prompt
from onlevel_llm.batched_engine import MAX_TOP_K
from onlevel_llm.service import LlmService
from onlevel_runtime.metrics import kv_cache_tokens
from onlevel_settings.llm import LlmSettings

CONTEXT_TOKENS = 1280
MAX_STREAMS = 8
PROMPT = Prompt(messages=[Message(role="user", content="Hello")], language="en", top_k=MAX_TOP_K)


def random_tokens(seed, count):
    return random.Random(seed).choices(range(100, 49_000), k=count)


async def write(engine, prompt, steps, seed=0, rewinds=0.0):
    """Every question and answer of a stream that picks at random and may take tokens back."""
    chance, token_ids, exchanges = random.Random(seed), list(prompt), []
    async with engine.open() as context:
        for _ in range(steps):
            top = await context.next_tokens(token_ids)
            exchanges.append((token_ids, top))
            back = chance.choice([1, 2]) if chance.random() < rewinds else 0
            token_ids = [*token_ids[: len(token_ids) - back], chance.choice(top.token_ids)]
    return exchanges


class TestEngine:
    @classmethod
    def engine_settings(cls):
        return {}

    @pytest.fixture(scope="class")
    @classmethod
    def settings(cls, tiny_model):
        return LlmSettings(
            model=tiny_model,
            device="cpu",
            dtype="float32",
            max_streams=MAX_STREAMS,
            max_context_tokens=CONTEXT_TOKENS,
            **cls.engine_settings(),
        )

    @pytest.fixture(scope="class")
    @classmethod
    def service(cls, settings):
        return LlmService(settings)

    @pytest.fixture
    async def engine(self, service):
        return (await service.load("en")).engine

    @pytest.fixture(scope="class")
    @classmethod
    def check(cls, tiny_model):
        """Compares an answer with one uncached pass of the plain float32 model."""
        model = AutoModelForCausalLM.from_pretrained(tiny_model, dtype=torch.float32)

        @torch.inference_mode()
        def check(token_ids, top):
            logits = model(torch.tensor([token_ids]), logits_to_keep=1).logits[0, -1]
            assert len(set(top.token_ids)) == MAX_TOP_K
            assert top.token_ids[0] == logits.argmax()
            # Two tokens may swap places only where their logits agree as closely as this.
            assert top.logits == pytest.approx(logits.topk(MAX_TOP_K).values.tolist(), abs=1e-3)
            assert top.logits == pytest.approx(logits[top.token_ids].tolist(), abs=1e-3)

        return check

    async def test_gives_the_plain_models_tokens(self, engine, check):
        for exchange in await write(engine, random_tokens(1, 20), steps=50):
            check(*exchange)

    async def test_rewinds(self, engine, check):
        for exchange in await write(engine, random_tokens(2, 28), steps=90, rewinds=0.3):
            check(*exchange)

    async def test_a_question_may_differ_anywhere_from_the_last(self, engine, check):
        base = random_tokens(3, 100)
        changed_early = [*base[:5], 7777, *base[6:]]
        lengths = [64, 64, 65, 100, 96, 1, 33]
        async with engine.open() as context:
            for token_ids in [*(base[:length] for length in lengths), changed_early, base]:
                check(token_ids, await context.next_tokens(token_ids))

    async def test_the_engines_own_favourite_never_enters_the_cache(self, engine, check):
        for length in (31, 32, 63):
            (prompt, top), _ = await write(engine, random_tokens(length, length), steps=2, seed=1)
            for exchange in await write(engine, [*prompt, top.token_ids[0], 500, 600], steps=1):
                check(*exchange)

    async def test_an_end_token_does_not_end_the_stream(self, engine, check):
        token_ids = random_tokens(4, 10)
        async with engine.open() as context:
            for end_token in (0, 1, 2, 2):
                token_ids = [*token_ids, end_token]
                check(token_ids, await context.next_tokens(token_ids))

    async def test_streams_join_and_leave(self, engine, check):
        async def one_after_another(seat):
            chance, exchanges = random.Random(seat), []
            for seed in range(seat * 10, seat * 10 + 3):
                prompt = random_tokens(seat % 2, 40) + random_tokens(seed, chance.choice([3, 600]))
                exchanges += await write(engine, prompt, chance.randint(1, 9), seed, rewinds=0.2)
            return exchanges

        for exchange in chain(*await asyncio.gather(*map(one_after_another, range(MAX_STREAMS)))):
            check(*exchange)

    async def test_a_silent_stream_holds_nobody_up(self, engine, check):
        prompt = random_tokens(5, 10)
        async with engine.open() as silent:
            await silent.next_tokens(prompt)
            await asyncio.wait_for(write(engine, random_tokens(6, 10), steps=5), timeout=8)
            check([*prompt, 500], await silent.next_tokens([*prompt, 500]))

    async def test_the_context_can_be_filled(self, engine, check):
        assert engine.context_tokens == CONTEXT_TOKENS
        for exchange in await write(engine, random_tokens(7, CONTEXT_TOKENS - 3), steps=3):
            check(*exchange)

    async def test_a_stream_outlives_a_cancelled_question(self, engine, check):
        token_ids = random_tokens(8, 1100)
        async with engine.open() as context:
            for length in (1090, 1095):
                question = asyncio.create_task(context.next_tokens(token_ids[:length]))
                await asyncio.sleep(0.001)
                question.cancel()
                await asyncio.wait([question])
            check(token_ids, await context.next_tokens(token_ids))

    async def test_cancelling_frees_the_stream(self, service, engine, check):
        async def endless(seed, started):
            async with service.open(PROMPT) as stream:
                reply = random_tokens(seed, 200)
                started.set()
                while True:
                    reply.append((await stream.candidates(reply)).token_ids[0])

        # More streams than the engine has places for, so that a leak would stop the last ones.
        for turn, delay_s in enumerate([0, 0.002, 0.05]):
            starts = [asyncio.Event() for _ in range(MAX_STREAMS)]
            tasks = [asyncio.create_task(endless(turn * 10 + n, s)) for n, s in enumerate(starts)]
            await asyncio.gather(*(start.wait() for start in starts))
            await asyncio.sleep(delay_s)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            assert all(task.cancelled() for task in tasks)
            assert service.open_streams == 0
        for exchange in await asyncio.wait_for(write(engine, random_tokens(9, 10), 2), timeout=8):
            check(*exchange)

    async def test_a_token_outside_the_vocabulary_fails_only_its_question(self, service):
        async with service.open(PROMPT) as stream:
            with pytest.raises(InvalidArgument, match="vocabulary"):
                await stream.candidates([10**6])
            assert len((await stream.candidates([500])).token_ids) == MAX_TOP_K


class TestLlamaCpp(TestEngine):
    @classmethod
    def engine_settings(cls):
        return {"engine": "llama_cpp"}


@pytest.mark.parametrize("engine_name", ["transformers", "llama_cpp"])
async def test_streams_past_the_kv_budget_take_turns(engine_name, tiny_model):
    settings = LlmSettings(model=tiny_model, engine=engine_name, dtype="float32", kv_cache_mib=1)
    engine = (await LlmService(settings).load("en")).engine
    capacity, before, reserved = engine.runner.kv_cache_tokens, kv_cache_tokens._value.get(), []

    async def stream(seed):
        async with engine.open() as context:
            await context.next_tokens(random_tokens(seed, capacity * 2 // 5))
            reserved.append(kv_cache_tokens._value.get() - before)

    await asyncio.wait_for(asyncio.gather(*map(stream, range(5))), timeout=60)
    assert engine.context_tokens == capacity < 4096
    assert capacity / 2 < max(reserved) <= capacity
    assert kv_cache_tokens._value.get() == before
