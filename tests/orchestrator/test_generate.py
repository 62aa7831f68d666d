import asyncio
import math

import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

from models import CHAT_MODEL, KNOWING_MODEL
from onlevel import make_vocabulary
from onlevel.calls import generate_request
from onlevel.errors import FailedPrecondition, InvalidArgument, OnlevelError
from onlevel.v1.common_pb2 import Message
from onlevel.v1.orchestrator_pb2 import Progress, ScoreRequest
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Level
from onlevel_meter.meter import Meter
from onlevel_orchestrator.lesson import Lesson
from onlevel_orchestrator.options import Method
from onlevel_orchestrator.recipes import RECIPES
from onlevel_orchestrator.tutor_prompt import with_tutor_prompt
from prompts import ENGLISH

QUESTION = "Why do volcanoes erupt?"


def token_ids(pieces):
    return [token_id for piece in pieces for token_id in piece.token_ids]


def mean_miss_rate(replies):
    return sum(reply.tmr for reply in replies) / len(replies)


async def test_lambda_zero_is_the_plain_models_greedy_reply(real):
    asked = [Message(role="user", content=QUESTION)]
    turns = with_tutor_prompt(asked, Lesson(Meter(), Learner(Level.A1)))
    prompt = AutoTokenizer.from_pretrained(CHAT_MODEL).apply_chat_template(
        [{"role": turn.role, "content": turn.content} for turn in turns],
        add_generation_prompt=True,
        return_tensors="pt",
    )
    model = AutoModelForCausalLM.from_pretrained(CHAT_MODEL, dtype="float32")
    plain = model.generate(**prompt, max_new_tokens=16, do_sample=False)[0, -16:].tolist()

    pieces = await real.pieces(QUESTION, fusion_lambda=0, temperature=0, max_tokens=16)

    assert token_ids(pieces) == plain
    assert pieces[-1].reply.cost.scored_candidates == 0


async def test_a_reply_does_not_depend_on_its_batch_mates(real):
    async def joining_late(number):
        await asyncio.sleep(number / 4)
        return await real.pieces(ENGLISH[number], max_tokens=6 * number)

    alone = await real.pieces(QUESTION)
    together, *_ = await asyncio.gather(real.pieces(QUESTION), *map(joining_late, range(1, 5)))
    assert token_ids(together) == token_ids(alone)


async def test_running_ahead_costs_steps_but_changes_no_token(real, embed):
    eager = embed(CHAT_MODEL, run_ahead=True)
    ahead, in_turn = [
        await asyncio.gather(*(each.pieces(p, preset="tokenwise") for p in ENGLISH[:4]))
        for each in (eager, real)
    ]
    assert list(map(token_ids, ahead)) == list(map(token_ids, in_turn))
    steps = [sum(pieces[-1].reply.cost.llm_steps for pieces in arm) for arm in (ahead, in_turn)]
    assert steps[1] < steps[0] < 1.5 * steps[1]


async def test_fusion_at_every_token_halves_the_miss_rate_on_thirty_prompts(embed):
    default = embed(KNOWING_MODEL, dtype="auto")
    controlled, plain = [
        await asyncio.gather(
            *(default.reply(p, method=method, preset="tokenwise", max_tokens=32) for p in ENGLISH)
        )
        for method in ("fudge", "baseline")
    ]
    assert mean_miss_rate(plain) > 0.05, "there must be something to control"
    assert mean_miss_rate(controlled) <= mean_miss_rate(plain) / 2
    lengths = [sum(len(reply.text.split()) for reply in arm) for arm in (controlled, plain)]
    assert lengths[0] > 0.7 * lengths[1]


@pytest.mark.parametrize("level", ["A1", "N5"])
@pytest.mark.parametrize("preset", ["default", "tokenwise"])
async def test_a_reply_resumes_after_any_piece(tiny, level, preset):
    pieces = await tiny.pieces("Hello", level, preset=preset)
    assert pieces[-1].reply.cost.llm_steps > 24, "the reply should have stepped back, or glossed"
    for cut in range(1, len(pieces) + 1):
        sent = pieces[:cut]
        progress = Progress(text="".join(piece.text for piece in sent), token_ids=token_ids(sent))
        rest = await tiny.pieces("Hello", level, resume=progress, preset=preset)
        assert token_ids(sent + rest) == token_ids(pieces)
        assert "".join(piece.text for piece in sent + rest) == rest[-1].reply.text


async def test_a_stop_string_that_spans_tokens_ends_the_reply(tiny):
    pieces = await tiny.pieces("Hello", method="baseline")
    text, boundary = pieces[-1].reply.text, sum(len(piece.text) for piece in pieces[:9])
    stop = text[boundary - 2 : boundary + 2]
    stopped = await tiny.reply("Hello", method="baseline", stop=[stop])
    assert (stopped.text, stopped.finish_reason) == (text.partition(stop)[0], "stop")


async def test_a_reply_ends_where_the_context_does(embed, tiny_model):
    reply = await embed(tiny_model, max_context_tokens=100).reply("Hello", max_tokens=500)
    assert (reply.prompt_tokens + reply.completion_tokens, reply.finish_reason) == (100, "length")


async def test_overgenerate_returns_its_easiest_draft(tiny):
    drafts = [await tiny.reply("Hi", method="baseline", seed=1 ^ (n << 32)) for n in range(5)]
    [best] = await tiny.pieces("Hi", method="overgenerate")
    assert best.text == best.reply.text == min(drafts, key=lambda draft: draft.tmr).text
    assert len(best.token_ids) == best.reply.completion_tokens == 24


@pytest.mark.parametrize("level", Level)
def test_the_tutor_prompt_comes_before_the_apps_own(level):
    messages = [
        Message(role="system", content="You are {Bob}."),
        Message(role="user", content="Hi"),
    ]
    meter = Meter()
    lesson = Lesson(meter, Learner(level))
    short, user = with_tutor_prompt(messages, lesson, RECIPES[Method.BASELINE].prompt)
    detailed, _ = with_tutor_prompt(messages, lesson, RECIPES[Method.DETAILED].prompt)
    assert level in short.content
    assert short.content.endswith("\n\nYou are {Bob}.")
    assert meter.words_at(level)[100] in detailed.content
    assert user == messages[1]
    assert with_tutor_prompt(messages, lesson, RECIPES[Method.PLAIN].prompt) == messages


async def test_the_learners_own_words_are_allowed_and_those_they_marked_are_not(real):
    free = await real.reply(QUESTION, preset="tokenwise")
    assert "volcano" in free.text.lower()
    assert "volcano" not in [word.lemma for word in free.hard_words]
    assert "because" in free.text.lower()
    marked = await real.reply(
        QUESTION, vocabulary=make_vocabulary(unknown=["volcano", "because"]), preset="tokenwise"
    )
    assert "because" not in marked.text.lower()
    assert "volcano" not in marked.text.lower()


async def test_new_words_lets_in_that_many_from_the_next_level(real):
    # At this strength no other hard word slips through.
    replies = await asyncio.gather(
        *(
            real.reply(p, new_words=2, max_tokens=40, fusion_lambda=0.95, preset="tokenwise")
            for p in ENGLISH[:4]
        )
    )
    assert max(len(reply.new_words) for reply in replies) == 2
    for reply in replies:
        assert {word.level for word in reply.new_words} <= {"A2"}
        assert len({word.lemma for word in reply.hard_words if word.level == "A2"}) <= 2


@pytest.mark.parametrize(
    ("field", "arguments"),
    [
        ("level", {"level": "N6"}),
        ("fusion_lambda", {"fusion_lambda": 1}),
        ("fusion_lambda", {"fusion_lambda": -0.1}),
        ("fusion_lambda", {"fusion_lambda": math.nan}),
        ("messages", {"messages": []}),
        ("messages", {"messages": "word " * 5000}),
        ("messages", {"messages": [{"role": "tool", "content": "x"}]}),
        ("temperature", {"temperature": math.inf}),
        ("top_k", {"top_k": 51}),
        ("max_tokens", {"max_tokens": 0}),
        ("method", {"method": "magic"}),
        ("predictor", {"predictor": "/some/path"}),
        ("stop", {"stop": ["x"] * 17}),
        ("token_ids", {"resume": Progress(token_ids=[10**6])}),
    ],
)
async def test_a_bad_request_names_its_field_and_holds_nothing(tiny, field, arguments):
    with pytest.raises(InvalidArgument, match=f"^{field}:"):
        await tiny.reply(**{"messages": "Hello"} | arguments)
    info = await tiny.services.orchestrator.info()
    assert info.open_replies == info.open_llm_streams == 0


async def test_a_model_that_is_missing_says_what_to_do(embed, tmp_path):
    with pytest.raises(FailedPrecondition, match="--model") as failure:
        await embed(str(tmp_path / "absent")).reply("Hello")
    assert "\n" not in str(failure.value)


async def test_nan_from_the_model_fails_only_that_request(embed, tiny_model, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(tiny_model)
    model = AutoModelForCausalLM.from_pretrained(tiny_model)
    model.model.embed_tokens.weight.data[tokenizer.encode("poison")] = math.nan
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    poisoned = embed(str(tmp_path))
    expected = await poisoned.reply("Hello", method="baseline")
    request = generate_request("Hello", "A1", method="baseline", seed=1, max_tokens=24)
    pieces = poisoned.services.orchestrator.generate(request)
    await anext(pieces)
    with pytest.raises(OnlevelError, match="not numbers"):
        await poisoned.reply("poison", method="baseline")
    assert [piece async for piece in pieces][-1].reply.text == expected.text
    calls = (poisoned.reply(message, method="baseline") for message in ("poison", "Hello"))
    bad, good = await asyncio.gather(*calls, return_exceptions=True)
    assert isinstance(bad, OnlevelError)
    assert (good.text, good.completion_tokens) == (expected.text, 24)


async def test_score_agrees_with_generate_when_it_is_given_the_conversation(real):
    request = generate_request("What is inflation?", "A1")
    reply = await real.reply(request.messages, method="baseline")
    assert "inflation" in reply.text.lower()
    score = real.services.orchestrator.score
    report = await score(ScoreRequest(text=reply.text, level="A1", messages=request.messages))
    assert (report.tmr, list(report.words)) == (reply.tmr, list(reply.words))
    assert (await score(ScoreRequest(text=reply.text, level="A1"))).tmr > reply.tmr
