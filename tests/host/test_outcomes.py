"""What the log and the traces say of a call."""

import asyncio
import json
import socket
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from host.replies import REQUEST, until
from onlevel import AsyncClient, Client
from onlevel.calls import generate_request
from onlevel.errors import DeadlineExceeded
from onlevel.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from onlevel_host.grpc_server import Role
from onlevel_runtime import tracing

TRACE_ID = "0af7651916cd43dd8448eb211c80319c"
SHORT = {"max_tokens": 1, "method": "plain"}


async def outcomes(log, count):
    await until(lambda: sum(entry["event"] == "call" for entry in log) >= count)
    return Counter((entry.get("method"), entry.get("code")) for entry in log)


async def test_a_finished_call_is_ok_in_every_service_however_soon_its_caller_leaves(serve, log):
    llm = await serve(Role.LLM)
    address = (await serve(Role.ORCHESTRATOR, llm_address=llm.address)).address

    def call_and_leave():
        with Client(address) as client:
            client.generate("Hi", "A1", **SHORT)
        with grpc.insecure_channel(address) as channel:
            call = OrchestratorServiceStub(channel).Generate(generate_request("Hi", "A1", **SHORT))
            next(piece for piece in call if piece.HasField("reply"))
            call.cancel()

    for _ in range(10):
        await asyncio.to_thread(call_and_leave)
        async with AsyncClient(address) as client:
            await client.generate("Hi", "A1", **SHORT)
    assert await outcomes(log, 60) == {("Generate", "OK"): 30, ("Decode", "OK"): 30}


async def test_an_expired_deadline_and_a_cancellation_are_told_apart(serve, log, expected):
    address, long = (await serve()).address, {"max_tokens": 4000, "method": "plain"}
    for _ in range(3):
        async with AsyncClient(address, timeout=0.3) as client:
            with pytest.raises(DeadlineExceeded):
                await client.generate("Hi", "A1", **long)
        async with AsyncClient(address, timeout=600) as client:
            await anext(pieces := client.stream("Hi", "A1", **long))
            await pieces.aclose()
    codes = {("Generate", "DEADLINE_EXCEEDED"): 3, ("Generate", "CANCELLED"): 3}
    assert await outcomes(log, 6) == codes


def test_every_line_of_a_servers_log_is_json(tiny_server):
    host, port = tiny_server.ready["http"].split(":")
    with socket.create_connection((host, port)) as connection:
        connection.sendall(b"not HTTP\r\n\r\n")
        assert b"400" in connection.recv(100)
    events = [json.loads(line)["event"] for line in tiny_server.log_file.read_text().splitlines()]
    assert "Invalid HTTP request received." in events


@pytest.fixture
def collector():
    """An OTLP endpoint, and the bodies that it has been sent."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/v1/traces", bodies
        server.shutdown()


@pytest.mark.parametrize("apart", [True, False])
async def test_a_reply_is_one_trace_across_the_three_services(serve, collector, log, apart):
    (endpoint, bodies), roles = collector, [Role.LLM, Role.PREDICTOR] * apart
    addresses = {f"{role}_address": (await serve(role)).address for role in roles}
    assert not tracing.trace_headers()
    server = await serve(otlp_traces_endpoint=endpoint, **addresses)
    async with grpc.aio.insecure_channel(server.address) as channel:
        parent = [("traceparent", f"00-{TRACE_ID}-b7ad6b7169203331-01")]
        call = OrchestratorServiceStub(channel).Generate(REQUEST, metadata=parent)
        assert [piece async for piece in call][-1].reply.text
    await until(lambda: "Decode" in [entry["method"] for entry in log] or not apart)
    await server.stop()
    exports = map(ExportTraceServiceRequest.FromString, bodies)
    scopes = (scope for e in exports for each in e.resource_spans for scope in each.scope_spans)
    spans = [span for scope in scopes for span in scope.spans]
    (reply,) = [span for span in spans if span.name == "Generate"]
    assert {span.trace_id.hex() for span in spans} == {TRACE_ID}
    assert {(span.name, span.parent_span_id) for span in spans if span is not reply} == {
        ("Decode", reply.span_id),
        ("Predict", reply.span_id),
    }
    assert b"volcano" not in b"".join(bodies)
