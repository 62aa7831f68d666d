"""Keys, TLS and limits, on two processes with a tiny model."""

import queue
import signal

import grpc
import pytest
import structlog.testing
import trustme

from onlevel import Client
from onlevel.calls import generate_request
from onlevel.channel import key_metadata, open_channel
from onlevel.errors import OnlevelError, ResourceExhausted, Unauthenticated, Unavailable
from onlevel.v1.common_pb2 import Message
from onlevel.v1.llm_pb2 import DecodeRequest, DescribeRequest, Prompt
from onlevel.v1.llm_pb2_grpc import LlmServiceStub
from onlevel.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from onlevel.v1.predictor_pb2 import PredictRequest
from onlevel.v1.predictor_pb2_grpc import PredictorServiceStub
from onlevel_host.access import Gate
from onlevel_host.assembly import Services
from onlevel_host.grpc_server import MAX_PENDING_CALLS, GrpcServer, Role
from onlevel_settings import load_settings
from processes import onlevel, serving, wait_until

KEY = "operator-key"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    folder, issuer = tmp_path_factory.mktemp("tls"), trustme.CA()
    issuer.cert_pem.write_to_path(folder / "ca.pem")
    issuer.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "own.pem")
    return folder / "ca.pem"


@pytest.fixture(scope="module")
def guarded(authority):
    return {
        "ONLEVEL_API_KEY": KEY,
        "ONLEVEL_MORE_API_KEYS": '["app-key"]',
        "ONLEVEL_TLS_CERTIFICATE": str(authority.with_name("own.pem")),
        "ONLEVEL_TLS_PRIVATE_KEY": str(authority.with_name("own.pem")),
        "ONLEVEL_TLS_TRUST": str(authority),
        "ONLEVEL_IDLE_TIMEOUT_S": "2",
        "ONLEVEL_MAX_REPLIES": "2",
    }


@pytest.fixture(scope="module")
def llm(guarded, tiny_model):
    with serving("llm", "--model", tiny_model, **guarded) as server:
        yield server


@pytest.fixture(scope="module")
def front(guarded, llm):
    with serving("orchestrator", "--llm-address", llm.address, **guarded) as server:
        yield server


@pytest.fixture
def client(front, authority):
    with Client(front.address, api_key="app-key", tls=authority) as client:
        yield client
        wait_until(lambda: client.info().open_replies == client.info().open_llm_streams == 0)


def test_a_key_and_tls_carry_a_reply_across_services(client, front, llm):
    assert client.generate("Hi", "A1", max_tokens=5).completion_tokens == 5
    assert "-key" not in front.log_file.read_text() + llm.log_file.read_text()


@pytest.mark.parametrize("key", [None, "wrong", KEY + "x"])
def test_a_wrong_key_is_refused_by_every_service(front, llm, authority, key):
    with pytest.raises(Unauthenticated):
        Client(front.address, api_key=key, tls=authority).generate("Hi", "A1")
    stub = LlmServiceStub(open_channel(llm.address, authority))
    with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
        stub.Describe(DescribeRequest(), metadata=key_metadata(key))


def test_a_tls_server_takes_no_plain_text(front):
    with pytest.raises(Unavailable):
        Client(front.address, api_key=KEY).info()
    assert all(line.startswith("{") for line in front.log_file.read_text().splitlines())


def test_listening_beyond_loopback_needs_a_key():
    result = onlevel("serve", "predictor", "--host", "0.0.0.0")
    assert (result.returncode, "ONLEVEL_API_KEY" in result.stderr) == (2, True)


def test_past_the_limit_of_replies_the_next_is_refused(client, front, authority):
    callers = client, Client(front.address, api_key=KEY, tls=authority)
    held = [caller.stream("Hi", "A1", max_tokens=3000) for caller in callers]
    for stream in held:
        next(stream)
    with pytest.raises(ResourceExhausted, match="2 replies are in progress"):
        client.generate("Hi", "A1")
    for stream in held:
        stream.close()


def test_a_client_that_stops_reading_holds_up_nobody_and_loses_its_slot(client, front, authority):
    # A small window, so that the server's writes block soon.
    window = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 256)]
    trusting = grpc.ssl_channel_credentials(authority.read_bytes())
    stub = OrchestratorServiceStub(grpc.secure_channel(front.address, trusting, window))
    request = generate_request("Hi", "A1", max_tokens=3000, method="baseline")
    stalled = stub.Generate(request, metadata=key_metadata(KEY))
    next(stalled)
    assert client.generate("Hi", "A1", max_tokens=30, preset="tokenwise").completion_tokens == 30
    wait_until(lambda: "DEADLINE_EXCEEDED" in [entry["code"] for entry in front.log("call")])
    assert client.info().open_replies == 0
    stalled.cancel()


def test_an_llm_stream_left_idle_is_closed(llm, authority):
    requests = queue.Queue()
    prompt = Prompt(messages=[Message(role="user", content="Hi")], language="en", top_k=1)
    requests.put(DecodeRequest(prompt=prompt))
    stub = LlmServiceStub(open_channel(llm.address, authority))
    with pytest.raises(grpc.RpcError, match="idle for 2 s"):
        list(stub.Decode(iter(requests.get, None), metadata=key_metadata(KEY)))
    requests.put(None)


def test_a_message_that_is_not_one_is_refused_and_logged(front, llm, authority):
    calls = {"Generate": (front, "OrchestratorService"), "Decode": (llm, "LlmService")}
    for method, (server, service) in calls.items():
        call = open_channel(server.address, authority).stream_stream(
            f"/onlevel.v1.{service}/{method}"
        )
        with pytest.raises(grpc.RpcError, match="not a valid message"):
            list(call(iter([b"\xff\xff"]), metadata=key_metadata(KEY)))
        logged = {(entry["method"], entry["code"]) for entry in server.log("call")}
        assert (method, "INVALID_ARGUMENT") in logged


async def test_a_stalled_server_turns_calls_away_rather_than_queueing_them():
    server = GrpcServer(Services(load_settings(port=0)), Role.PREDICTOR)
    await server.start()
    predict = PredictorServiceStub(open_channel(server.address)).Predict
    calls = [predict.future(PredictRequest()) for _ in range(MAX_PENDING_CALLS + 50)]
    # This blocks the event loop, which is the server's too.
    wait_until(lambda: sum(call.done() for call in calls) >= 49, timeout=20)
    assert {call.code() for call in calls if call.done()} == {grpc.StatusCode.CANCELLED}
    await server.stop()


def test_a_bug_is_logged_without_its_message():
    secret = "zanzi" + "bar"
    with (
        structlog.testing.capture_logs() as log,
        pytest.raises(OnlevelError) as failure,
        Gate(load_settings()).call("Generate", {}),
    ):
        raise KeyError(secret)
    assert log[0]["kind"] == "KeyError"
    assert secret not in f"{log} {failure.value}"


def test_sigterm_lets_a_reply_finish(guarded, llm, authority):
    with serving("orchestrator", "--llm-address", llm.address, **guarded) as server:
        client = Client(server.address, api_key=KEY, tls=authority)
        options = {"max_tokens": 80, "seed": 1, "preset": "tokenwise"}
        undisturbed = client.generate("Hi", "A1", **options)
        assert undisturbed.completion_tokens == 80
        pieces = client.stream("Hi", "A1", **options)
        next(pieces)
        server.process.send_signal(signal.SIGTERM)
        assert list(pieces)[-1].reply.text == undisturbed.text
        assert server.process.wait(60) == 0
