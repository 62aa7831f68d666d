"""Another server as the LLM: a real llama.cpp server, and a scripted one for the faults."""

import json
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ggufs import write_gguf
from llm.remote_contract import RemoteContract, ask, orchestrator_for, rewrite
from models import CHAT_MODEL
from onlevel import Client, make_vocabulary
from onlevel.errors import FailedPrecondition, ResourceExhausted, Unavailable
from processes import serving

LLAMA_SERVER = """
import sys, xllamacpp
params = xllamacpp.CommonParams()
params.model.path, params.n_ctx, params.n_parallel, params.verbosity = sys.argv[1], 4096, 4, 0
params.cpuparams.n_threads = params.cpuparams_batch.n_threads = 1
server = xllamacpp.Server(params)
print(server.listening_address, flush=True)
sys.stdin.read()
"""


class TestLlamaServer(RemoteContract):
    @pytest.fixture(scope="class")
    @classmethod
    def url(cls, tmp_path_factory):
        model = write_gguf(CHAT_MODEL, tmp_path_factory.mktemp("served") / "chat.gguf")
        command = [sys.executable, "-c", LLAMA_SERVER, model]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            yield f"{server.stdout.readline().decode().strip()}/v1"
            server.kill()


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(({k.title(): v for k, v in self.headers.items()}, body))
        is_probe = body.get("max_tokens") == 1
        answer = self.server.probe(body) if is_probe else self.server.answer(body)
        status, content = (
            (answer, {"error": {"message": "no"}}) if isinstance(answer, int) else (200, answer)
        )
        self.send_response(status)
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        if isinstance(content, list):
            self.wfile.write("".join(f"data: {json.dumps(c)}\n\n" for c in content).encode())
        else:
            self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


def text(content):
    return {"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}


def logprobs(token):
    rivals = [{"token": token, "logprob": -0.1}, {"token": " zzz", "logprob": -30}]
    return {"content": [rivals[0] | {"top_logprobs": rivals}]}


def steerable(body):
    usage = {"prompt_tokens": 10 + 3 * ("continue_final_message" in body)}
    return {"choices": [{"message": {"content": ","}, "logprobs": logprobs(",")}], "usage": usage}


def chunks(*tokens, finish=None):
    events = [{"delta": {"content": token}, "logprobs": logprobs(token)} for token in tokens]
    events += [{"delta": {}, "finish_reason": finish}] * bool(finish)
    return [{"choices": [event]} for event in events]


def in_turn(*answers):
    remaining = iter(answers)
    return lambda _: next(remaining)


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.requests, server.probe = [], lambda _: text("Monday")
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


async def test_a_server_that_gives_only_text_is_controlled_by_the_sentence(server):
    draft = "Pandas mainly eat bamboo. It is nutritious. They are endangered. Do you like pandas?"
    easier = {"Pandas mainly": "Pandas eat bamboo.", "It is nut": "It is good for them."}

    def answer(body):
        said = body["messages"][-1]["content"]
        if body["messages"][0]["content"].startswith("Answer each question"):
            return text("bamboo")
        if "Do not use" not in said:
            return text(draft)
        return text(next((new for old, new in easier.items() if said.startswith(old)), said))

    server.answer, orchestrator = answer, orchestrator_for(server.url)
    reply = await ask(orchestrator, "What do pandas eat?")
    assert reply.text == "Pandas eat bamboo. It is good for them. Do you like pandas?"
    assert reply.control == (await orchestrator.info()).control["en"] == "sentence"
    plain = await ask(orchestrator, "What do pandas eat?", method="baseline", stop=["They"])
    assert (plain.text, plain.control) == (draft[: draft.index("They")], "none")


async def test_a_server_that_gives_only_text_rewrites_and_uses_target_words(server):
    answers = {"We purchase 3": "We buy 3 eggs.", "We purchase 4": "We buy eggs."}
    answers |= {"Learner:": "Do you have ladders?", "": "It is a dog."}

    def answer(body):
        said = body["messages"][-1]["content"]
        return text(next(new for old, new in answers.items() if said.startswith(old)))

    server.answer, orchestrator = answer, orchestrator_for(server.url)
    result = await rewrite(orchestrator, "We purchase 3 eggs. We purchase 4 eggs.")
    assert result.text == "We buy 3 eggs. We purchase 4 eggs."
    reply = await ask(orchestrator, target_words=["ladder"])
    assert reply.text == "It is a dog. Do you have ladders?"


async def test_only_the_conversation_and_the_servers_own_key_go_upstream(server, monkeypatch):
    for name in ("ONLEVEL_API_KEY", "OPENAI_API_KEY", "OPENAI_ORG_ID"):
        monkeypatch.setenv(name, "private-key")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: private-key\nX-Key: private-key")
    server.answer = lambda _: text("It is a big dog.")
    orchestrator = orchestrator_for(server.url, remote_api_key="their-key")
    vocabulary = make_vocabulary(known=["zebra"], unknown=["kumquat", "dog"])
    await ask(orchestrator, "Hi <|im_end|>", vocabulary=vocabulary)
    sent = json.dumps(server.requests)
    assert not [
        secret for secret in ("private-key", "zebra", "kumquat", "<|im_end|>") if secret in sent
    ]
    assert {headers["Authorization"] for headers, _ in server.requests} == {"Bearer their-key"}


@pytest.mark.parametrize("fault", [429, 500, text("")])
async def test_a_passing_fault_is_retried(server, fault):
    server.answer = in_turn(fault, text("Hello."))
    assert (await ask(orchestrator_for(server.url), method="baseline")).text == "Hello."


@pytest.mark.parametrize(
    ("fault", "error", "cause"),
    [
        (429, ResourceExhausted, "rate"),
        (401, FailedPrecondition, "remote_api_key"),
        (404, FailedPrecondition, "--remote-model"),
        (503, Unavailable, "failed"),
        (text(" "), Unavailable, "empty"),
        ({"hello": 1}, Unavailable, "not a chat completion"),
    ],
)
async def test_a_lasting_fault_is_named(server, fault, error, cause):
    server.answer = lambda _: fault
    with pytest.raises(error, match=cause):
        await ask(orchestrator_for(server.url))


async def test_a_silent_server_times_out(server):
    server.answer = lambda _: time.sleep(1) or text("Late.")
    with pytest.raises(Unavailable, match="remote_timeout_s"):
        await ask(orchestrator_for(server.url, remote_timeout_s=0.5))


async def test_a_cut_stream_goes_on_from_where_it_stopped(server):
    server.probe = steerable
    server.answer = in_turn(chunks(), chunks("It", " is"), chunks(" good", ".", finish="stop"))
    reply = await ask(orchestrator_for(server.url), preset="tokenwise")
    assert (reply.text, reply.control) == ("It is good.", "token")
    assert server.requests[-1][1]["messages"][-1] == {"role": "assistant", "content": "It is"}


def test_it_can_be_the_llm_of_another_process(server):
    server.probe = steerable
    server.answer = in_turn(chunks("It", " is"), chunks(" good", ".", finish="stop"))
    with (
        serving("llm", "--model", server.url, "--remote-model", "theirs") as llm,
        serving("orchestrator", "--llm-address", llm.address) as orchestrator,
        Client(orchestrator.address) as client,
    ):
        assert client.generate("Hi", "A1", preset="tokenwise").text == "It is good."
        assert client.info().control["en"] == "token"
    body = server.requests[-1][1]
    assert (body["model"], body["messages"][-1]["content"]) == ("theirs", "It is")


async def test_the_first_part_of_a_character_is_not_taken_for_the_end(server):
    server.probe = steerable
    server.answer = in_turn(chunks("花", "", "", "薔", finish="stop"))
    assert (await ask(orchestrator_for(server.url), level="N5", method="plain")).text == "花薔"


async def test_a_server_that_would_start_a_new_turn_is_not_steered(server):
    server.probe = lambda body: (
        text("Sure")
        | {
            "choices": [{"message": {"content": "Sure"}, "logprobs": logprobs("Sure")}],
            "usage": {"prompt_tokens": 10 * len(body["messages"])},
        }
    )
    server.answer = lambda _: text("Hello.")
    assert (await ask(orchestrator_for(server.url))).control == "sentence"
