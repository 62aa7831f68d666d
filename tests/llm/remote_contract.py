"""What must hold with a real OpenAI-compatible server. tests/vllm runs it on `vllm serve` too."""

import json

import pytest

from models import CHAT_MODEL
from onlevel.calls import generate_request, rewrite_request
from onlevel.v1.orchestrator_pb2 import Progress
from onlevel_host.assembly import Services
from onlevel_settings import load_settings
from prompts import ENGLISH

LEARNERS = Services(load_settings()).learners
QUESTIONS = ENGLISH[:12]


def orchestrator_for(url, **llm):
    services = Services(load_settings(llm={"model": url, "remote_model": CHAT_MODEL, **llm}))
    services.learners = LEARNERS
    return services.orchestrator


async def ask(orchestrator, message="Hi", level="A1", resume=None, **options):
    request = generate_request(message, level, **{"seed": 1, "predictor": "lexicon"} | options)
    request.resume.CopyFrom(resume or Progress())
    pieces = [piece async for piece in orchestrator.generate(request)]
    assert request.resume.text + "".join(piece.text for piece in pieces) == pieces[-1].reply.text
    return pieces[-1].reply


async def rewrite(orchestrator, text):
    request = rewrite_request(text, "A1", predictor="lexicon")
    return [piece async for piece in orchestrator.rewrite(request)][-1].rewritten


class RemoteContract:
    @pytest.fixture(scope="class")
    @classmethod
    def orchestrator(cls, url):
        return orchestrator_for(url)

    async def test_the_default_answers(self, orchestrator):
        reply = await ask(orchestrator, "What is the capital of France?", max_tokens=30)
        assert "Paris" in reply.text
        assert reply.control == (await orchestrator.info()).control["en"] == "token"
        assert reply.prompt_tokens > 30

    async def test_fusion_lowers_the_miss_rate(self, orchestrator):
        async def miss_rate(**options):
            # One at a time, since a quantised server's rounding depends on what shares a batch.
            replies = [await ask(orchestrator, q, max_tokens=24, **options) for q in QUESTIONS]
            return sum(reply.tmr for reply in replies)

        assert await miss_rate(preset="tokenwise") < await miss_rate(method="baseline") / 2

    async def test_a_reply_keeps_to_a_schema(self, orchestrator):
        properties = {"pet": {"enum": ["cat"]}}
        schema = {"type": "object", "properties": properties, "required": ["pet"]}
        reply = await ask(orchestrator, json_schema=schema | {"additionalProperties": False})
        assert json.loads(reply.text) == {"pet": "cat"}

    async def test_a_rewriting_keeps_the_number_and_is_no_harder(self, orchestrator):
        result = await rewrite(orchestrator, "We purchased 12 enormous apples.")
        assert "12" in result.text
        assert result.tmr <= result.original_tmr

    async def test_a_reply_is_continued_from_its_text(self, orchestrator):
        options = {"method": "plain", "temperature": 0, "max_tokens": 8}
        begun = Progress(text="One, two, three,", token_ids=[0] * 6)
        reply = await ask(orchestrator, "Count to ten.", resume=begun, **options)
        assert reply.text == "One, two, three, four,"

    async def test_characters_of_several_tokens_arrive_whole(self, orchestrator):
        begun = Progress(text="薔薇と綺麗、薔薇と綺麗、薔薇と綺麗、", token_ids=[0])
        options = {"method": "plain", "temperature": 0, "max_tokens": 12, "resume": begun}
        reply = await ask(orchestrator, "Repeat 薔薇と綺麗、 ten times.", "N5", **options)
        assert reply.text.startswith(begun.text + "薔薇と綺麗")
