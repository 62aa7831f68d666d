"""Each service in its own process, on a real model."""

import asyncio
import json

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from models import CHAT_MODEL
from onlevel import AsyncClient, Client, make_vocabulary
from onlevel.errors import DeadlineExceeded, InvalidArgument, NotFound
from onlevel.v1.common_pb2 import Message
from onlevel.v1.llm_pb2 import DecodeRequest, Prompt
from onlevel.v1.llm_pb2_grpc import LlmServiceStub
from onlevel.v1.orchestrator_pb2 import GenerateRequest
from onlevel.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from onlevel.v1.predictor_pb2 import PredictRequest
from onlevel.v1.predictor_pb2_grpc import PredictorServiceStub
from onlevel.vocabulary import by_id
from processes import onlevel, serving, wait_until

QUESTION = "How does a bank make money?"


@pytest.fixture(scope="module")
def servers():
    with serving("llm", "--model", CHAT_MODEL) as llm, serving("predictor") as predictor:
        addresses = "--llm-address", llm.address, "--predictor-address", predictor.address
        with serving("orchestrator", *addresses, ONLEVEL_RUN_AHEAD="true") as orchestrator:
            yield {"llm": llm, "predictor": predictor, "orchestrator": orchestrator}


@pytest.fixture
def address(servers):
    return servers["orchestrator"].address


def open_streams(address):
    info = Client(address).info()
    return info.open_replies, info.open_llm_streams


async def test_every_way_to_run_gives_the_same_reply_for_a_seed(servers, address):
    def chat(*where):
        flags = "--level", "a1", "--seed", 5, "--max-tokens", 20, "--json"
        result = onlevel("chat", QUESTION, *flags, *where, ONLEVEL_LLM__DTYPE="float32")
        return json.loads(result.stdout)["text"]

    with Client(address) as client:
        pieces = list(client.stream(QUESTION, "A1", seed=5, max_tokens=20))
    text = pieces[-1].reply.text
    assert "".join(piece.text for piece in pieces) == text
    assert len(pieces) > 5
    async with AsyncClient(address) as client:
        assert (await client.generate(QUESTION, "A1", seed=5, max_tokens=20)).text == text
    assert chat("--model", CHAT_MODEL) == text
    assert chat("--server", address) == text
    assert chat("--llm-address", servers["llm"].address) == text


def test_a_cancelled_call_frees_its_stream_everywhere(address):
    pieces = Client(address).stream("Tell me a very long story.", "A1", max_tokens=4000)
    next(pieces)
    assert open_streams(address) == (1, 1)
    pieces.close()
    wait_until(lambda: open_streams(address) == (0, 0), timeout=10)


async def test_an_expired_call_frees_its_stream_everywhere(address):
    with pytest.raises(DeadlineExceeded):
        await AsyncClient(address, timeout=0.3).generate("Tell me a long story. " * 300, "A1")
    await asyncio.to_thread(wait_until, lambda: open_streams(address) == (0, 0), timeout=10)


def test_the_llms_refusal_reaches_the_caller_as_it_is(address):
    with pytest.raises(InvalidArgument, match=r"messages: .* context"):
        Client(address).generate("word " * 9000, "A1")


def test_a_vocabulary_is_sent_once_and_stays_its_owners(address):
    client, words = Client(address), make_vocabulary(["magma", *(f"w{n}x" for n in range(30_000))])
    with pytest.raises(NotFound):
        client.score("magma", "A1", by_id(words))
    assert client.generate(QUESTION, "A1", vocabulary=words, max_tokens=3).vocabulary_id == words.id
    forged = make_vocabulary(["lava"])
    forged.id = words.id
    OrchestratorServiceStub(grpc.insecure_channel(address)).Generate(
        GenerateRequest(
            messages=[Message(role="user")], level="A1", vocabulary=forged, max_tokens=1
        )
    ).next()
    assert [w.missed for w in client.score("magma lava", "A1", by_id(words)).words] == [False, True]
    assert client.score("magma", "A1").tmr == 1


def test_an_llm_stream_rewinds(servers):
    prompt = Prompt(messages=[Message(role="user", content="Hi")], language="en", top_k=5)
    requests = [
        DecodeRequest(prompt=prompt, token_ids=[100]),
        DecodeRequest(kept_tokens=1, token_ids=[200, 300]),
        DecodeRequest(kept_tokens=1),
    ]
    stub = LlmServiceStub(grpc.insecure_channel(servers["llm"].address))
    first, second, third = stub.Decode(iter(requests))
    assert first.logits == third.logits != second.logits
    assert len(first.token_ids) == len(first.token_bytes) == 5


@pytest.mark.parametrize("role", ["predictor", "orchestrator"])
def test_predict_works_on_its_own(servers, role):
    stub = PredictorServiceStub(grpc.insecure_channel(servers[role].address))
    request = PredictRequest(level="A1", prefix="I like", candidates=[" dogs", " philosophy"])
    easy, hard = stub.Predict(request).scores
    assert hard < -0.5 < -0.1 < easy


@pytest.mark.parametrize("role", ["llm", "predictor", "orchestrator"])
def test_health_reflection_and_loopback(servers, role):
    channel = grpc.insecure_channel(servers[role].address)
    service = f"onlevel.v1.{role.title()}Service"
    status = health_pb2_grpc.HealthStub(channel).Check(
        health_pb2.HealthCheckRequest(service=service)
    )
    assert status.status == health_pb2.HealthCheckResponse.SERVING
    assert service in ProtoReflectionDescriptorDatabase(channel).get_services()
    assert servers[role].address.startswith("127.0.0.1:")


def test_a_request_id_crosses_services_and_the_learners_text_is_not_logged(servers, address):
    request = GenerateRequest(
        messages=[Message(role="user", content="My secret is zanzibar.")], level="A1", max_tokens=2
    )
    stub = OrchestratorServiceStub(grpc.insecure_channel(address))
    list(stub.Generate(request, metadata=[("x-request-id", "trace-7")]))
    for role in ("orchestrator", "llm"):
        wait_until(
            lambda s=servers[role]: "trace-7" in [e["request_id"] for e in s.log("call")], 10
        )
    assert not any("zanzibar" in server.log_file.read_text() for server in servers.values())


def test_a_second_server_cannot_take_the_same_port(address):
    result = onlevel("serve", "predictor", "--port", address.rpartition(":")[2])
    assert result.returncode == 1
    assert f"can't listen on {address}" in result.stderr
