"""OpenAI's own client against a real server, with gRPC's replies as the reference."""

import pytest
from openai import BadRequestError, NotFoundError

from onlevel import Client, make_vocabulary
from processes import wait_until

HELLO = [{"role": "user", "content": "Hello"}]
SHORT = {"seed": 5, "max_tokens": 10}


@pytest.fixture(scope="module")
def grpc(tiny_server):
    with Client(tiny_server.address) as client:
        yield client


def text(openai, model="onlevel-a1", messages=HELLO, **extra):
    completion = openai.chat.completions.create(
        model=model, messages=messages, **SHORT, extra_body=extra
    )
    return completion.choices[0].message.content


def test_a_completion_is_the_grpc_reply(openai, grpc):
    reply = grpc.generate(HELLO, "A2", **SHORT)
    completion = openai.chat.completions.create(model="onlevel-a2", messages=HELLO, **SHORT)
    (choice,) = completion.choices
    assert (choice.message.role, choice.message.content) == ("assistant", reply.text)
    assert (choice.finish_reason, completion.model) == ("length", "onlevel-a2")
    assert completion.usage.total_tokens == reply.prompt_tokens + 10
    assert completion.onlevel["tmr"] == reply.tmr


@pytest.mark.parametrize("model", ["onlevel-n5", "onlevel-c2", "onlevel-plain"])
def test_chunks_join_to_the_completion(openai, model):
    options = {"stream": True, "stream_options": {"include_usage": True}, **SHORT}
    *chunks, last, usage = openai.chat.completions.create(model=model, messages=HELLO, **options)
    assert "".join(chunk.choices[0].delta.content for chunk in chunks) == text(openai, model)
    assert chunks[0].choices[0].delta.role == "assistant"
    assert {chunk.choices[0].finish_reason for chunk in chunks} == {None}
    assert last.choices[0].finish_reason == "length"
    assert (usage.choices, usage.usage.completion_tokens) == ([], 10)
    assert len({chunk.id for chunk in [*chunks, last, usage]}) == 1


def test_there_is_a_model_for_each_level_and_one_without_control(openai, grpc):
    levels = [f"onlevel-{level.lower()}" for level in grpc.info().levels]
    assert [model.id for model in openai.models.list()] == [*levels, "onlevel-plain"]
    assert text(openai, "onlevel-plain") == grpc.generate(HELLO, "A1", method="plain", **SHORT).text


@pytest.mark.parametrize(
    "options",
    [
        {"method": "detailed"},
        {"method": "overgenerate"},
        {"preset": "tokenwise", "predictor": "lexicon", "fusion_lambda": 0.9},
        {"top_k": 2},
        {"temperature": 1.5, "top_p": 0.5, "presence_penalty": 1, "frequency_penalty": -2},
    ],
)
def test_extra_fields_mean_what_they_do_over_grpc(openai, grpc, options):
    extra = {name.removeprefix("fusion_"): value for name, value in options.items()}
    expected = grpc.generate(HELLO, "A1", **SHORT, **options).text
    assert text(openai, "any-name", level="a1", **extra) == expected != text(openai)


def test_what_front_ends_send_is_accepted(openai):
    parts = [{"type": "text", "text": "One"}, {"type": "text", "text": "two"}]
    sent = [("developer", parts), ("assistant", None), ("user", "Hello")]
    meant = [("system", "One\ntwo"), ("assistant", ""), ("user", "Hello")]
    sent, meant = ([{"role": r, "content": c, "name": "x"} for r, c in m] for m in (sent, meant))
    noise = {"n": 1, "tools": [], "logit_bias": {}, "logprobs": False, "stop": None, "top_k": -1}
    noise |= {"user": "u", "chat_id": {"a": 1}, "response_format": {"type": "text"}, "top_p": None}
    assert text(openai, "OnLevel-A1", sent, **noise) == text(openai, messages=meant)


def test_stop_and_the_newer_token_limit(openai, chat):
    whole = text(openai)
    stop = whole[8:11]
    assert text(openai, stop=stop) == text(openai, stop=[stop]) == whole[: whole.index(stop)]
    completion = openai.chat.completions.create(**chat(max_completion_tokens=2))
    assert completion.usage.completion_tokens == 2


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("n", 2),
        ("logprobs", True),
        ("logit_bias", {"5": 1}),
        ("tools", [{"type": "function", "function": {"name": "f"}}]),
        ("response_format", {"type": "json_schema"}),
        ("messages", [{"role": "user", "content": [{"type": "image_url", "image_url": {}}]}]),
        ("messages", []),
        ("temperature", 3),
        ("lambda", 1),
        ("level", "Z9"),
        ("method", "magic"),
        ("predictor", "/tmp/a-folder"),
    ],
)
def test_what_can_not_be_honoured_is_refused_by_name(openai, chat, stream, field, value):
    with pytest.raises(BadRequestError) as refusal:
        openai.chat.completions.create(**chat(), stream=stream, extra_body={field: value})
    assert refusal.value.type == "invalid_request_error"
    assert field in refusal.value.body["message"]
    assert refusal.value.request_id


def test_a_model_name_never_selects_weights(openai, tiny_model):
    with pytest.raises(NotFoundError, match="onlevel-n5"):
        text(openai, tiny_model)


def test_a_vocabulary_is_sent_once_then_named(openai, chat, http):
    words = {"unknown": ["cat", "openai-test"]}
    named = {"id": make_vocabulary(**words).id}
    with pytest.raises(NotFoundError, match="send the words again"):
        text(openai, vocabulary=named)
    first = openai.chat.completions.create(**chat(), extra_body={"vocabulary": words})
    assert first.onlevel["vocabulary_id"] == named["id"]
    report = http.post("/v1/score", json={"text": "😀 cats", "level": "A1", "vocabulary": named})
    (word,) = report.json()["words"]
    assert (word["start"], word["end"], word["lemma"], word["missed"]) == (2, 6, "cat", True)


@pytest.mark.parametrize("stream", [False, True])
def test_a_closed_connection_stops_the_generation(tiny_server, post, grpc, chat, stream):
    name = f"closed-{stream}"
    # The default may end the reply after a few sentences, before the connection is closed.
    body = chat(max_tokens=4000, stream=stream, method="baseline")
    with post(tiny_server, body, {"x-request-id": name}):
        wait_until(lambda: grpc.info().open_llm_streams)
    calls = wait_until(lambda: [c for c in tiny_server.log("call") if c["request_id"] == name])
    assert [call["code"] for call in calls] == ["CANCELLED"]
    assert (grpc.info().open_replies, grpc.info().open_llm_streams) == (0, 0)


def test_one_model_can_be_looked_up(openai):
    assert openai.models.retrieve("onlevel-N5").id == "onlevel-n5"
    with pytest.raises(NotFoundError, match="onlevel-a1"):
        openai.models.retrieve("gpt")


@pytest.mark.parametrize("max_tokens", [32_000, -1])
def test_limits_meant_for_other_servers_are_clamped(openai, max_tokens):
    def reply(**fields):
        body = {"seed": 5, "stop": "e", "method": "baseline", **fields}
        return openai.chat.completions.create(model="onlevel-a1", messages=HELLO, extra_body=body)

    assert reply(max_tokens=max_tokens, top_k=64).choices == reply().choices


def test_the_tutor_prompt_can_be_left_out(openai):
    def prompt_tokens(**fields):
        body = SHORT | fields
        create = openai.chat.completions.create
        return create(model="onlevel-a1", messages=HELLO, extra_body=body).usage.prompt_tokens

    assert prompt_tokens(tutor_prompt=False) == prompt_tokens(method="plain") < prompt_tokens()
