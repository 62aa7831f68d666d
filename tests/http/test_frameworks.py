"""The Responses API and JSON replies, through the real openai, LangChain and Vercel clients."""

import json
import shutil
import subprocess
from functools import partial
from pathlib import Path
from typing import Literal

import pytest
from openai import BadRequestError
from pydantic import BaseModel

GREEDY = {"model": "onlevel-a1", "temperature": 0}


class Quiz(BaseModel):
    pet: Literal["cat", "dog"]
    is_ubiquitous: bool


def test_a_response_is_the_chat_completion_streamed_or_not(openai):
    asked = {"input": "Hello", "instructions": "Be brief.", "max_output_tokens": 6, **GREEDY}
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]
    completion = openai.chat.completions.create(messages=messages, max_tokens=6, **GREEDY)
    response = openai.responses.create(**asked)
    with openai.responses.stream(**asked) as stream:
        events = list(stream)
    streamed = "".join(each.delta for each in events if each.type == "response.output_text.delta")
    assert response.output_text == streamed == completion.choices[0].message.content
    assert (response.status, events[-1].type) == ("incomplete", "response.incomplete")
    assert response.usage.input_tokens == completion.usage.prompt_tokens


def test_a_response_can_be_continued_by_its_id_unless_it_was_not_stored(openai):
    create = partial(openai.responses.create, max_output_tokens=4, **GREEDY)
    first, private = create(input="Hello"), create(input="Hello", store=False)
    turns = [
        {"role": "user", "content": "Hello"},
        *first.output,
        {"role": "user", "content": "So?"},
    ]
    by_id, whole = create(input="So?", previous_response_id=first.id), create(input=turns)
    assert (by_id.output_text, by_id.usage) == (whole.output_text, whole.usage)
    with pytest.raises(BadRequestError, match="does not have that response"):
        create(input="So?", previous_response_id=private.id)


def test_openai_parses_a_schema_on_both_endpoints(openai):
    messages = [{"role": "user", "content": "A pet?"}]
    completion = openai.chat.completions.parse(messages=messages, response_format=Quiz, **GREEDY)
    response = openai.responses.parse(input=messages, text_format=Quiz, **GREEDY)
    assert isinstance(response.output_parsed, Quiz)
    assert completion.choices[0].message.parsed == response.output_parsed


def test_a_full_context_has_openais_code_unless_old_turns_may_go(openai):
    turn = [{"role": "user", "content": "one two " * 150}, {"role": "assistant", "content": "Yes."}]
    messages = [*turn * 15, {"role": "user", "content": "Hello"}]
    asked = {"messages": messages, "max_tokens": 1, **GREEDY}
    with pytest.raises(BadRequestError) as refusal:
        openai.chat.completions.create(**asked)
    assert refusal.value.code == "context_length_exceeded"
    completion = openai.chat.completions.create(**asked, extra_body={"drop_oldest_turns": True})
    assert 0 < completion.onlevel["dropped_turns"] < 30


def test_langchain_streams_and_gives_structured_output(openai):
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(base_url=str(openai.base_url), api_key="unused", max_retries=0, **GREEDY)
    assert isinstance(model.with_structured_output(Quiz).invoke("A pet?"), Quiz)
    short = model.bind(max_completion_tokens=5)
    assert "".join(each.content for each in short.stream("Hi")) == short.invoke("Hi").content


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_vercels_ai_sdk_works_with_its_defaults(openai, tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "vercel", tmp_path / "app")
    quiet = "--no-audit", "--no-fund", "--no-update-notifier", "--ignore-scripts"
    subprocess.run(["npm", "install", *quiet], cwd=folder, check=True, timeout=300)
    command = "node", "client.js", str(openai.base_url)
    result = json.loads(subprocess.check_output(command, cwd=folder, timeout=300))
    assert result["streamed"] == result["text"] != ""
    assert result["finishReason"] == "length"
    assert result["addedTokens"] > 5
    assert result["object"]["pet"] in ("cat", "dog")
