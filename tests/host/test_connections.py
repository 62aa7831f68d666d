"""Connections that make no call, and those that reach a server as it stops."""

import asyncio
import resource
import socket
import ssl
from contextlib import ExitStack, suppress

import grpc
import httpx2
import pytest
import trustme
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from host.replies import until
from processes import serving

HALF_A_HEADER = b"GET /health HTTP/1.1\r\nhost: local"
HALF_A_BODY = b"POST /v1/score HTTP/1.1\r\nhost: localhost\r\ncontent-length: 99\r\n\r\n{"


def where(address):
    host, port = address.split(":")
    return host, int(port)


def wait_until_closed(connection):
    with suppress(ConnectionError):
        while connection.recv(4096):
            pass


def test_more_silent_connections_than_files_stop_neither_port():
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard_limit, 8192), hard_limit))
    with serving("llm", open_files=1024, ONLEVEL_IDLE_TIMEOUT_S="2") as server, ExitStack() as held:

        def flood(address, greetings):
            opened = [socket.create_connection(where(address), timeout=30) for _ in range(1100)]
            for number, connection in enumerate(opened):
                with suppress(ConnectionError):
                    held.enter_context(connection).sendall(greetings[number % len(greetings)])
            return opened

        def check_grpc():
            with grpc.insecure_channel(server.address) as channel:
                answer = HealthStub(channel).Check(HealthCheckRequest(), timeout=30)
            assert answer.status == HealthCheckResponse.SERVING

        silent = flood(server.ready["http"], [b"", HALF_A_HEADER, HALF_A_BODY])
        check_grpc()
        silent += flood(server.address, [b""])
        health = httpx2.get(f"http://{server.ready['http']}/health", timeout=30, trust_env=False)
        assert health.status_code == 200
        for connection in silent:
            wait_until_closed(connection)
        check_grpc()
        assert len(server.log_file.read_text()) < 2000


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("onlevel_host.http.connections.HEADERS_S", 0.3)
    monkeypatch.setattr("onlevel_host.http.connections.SWEEP_INTERVAL_S", 0.05)


async def test_trickling_headers_buys_no_time_but_a_slow_body_does(serve, impatient):
    server = await serve()

    async def trickle(start, rest):
        reader, writer = await asyncio.open_connection(*where(server.http.address))
        try:
            writer.write(start)
            for byte in rest:
                await asyncio.sleep(0.05)
                writer.write(bytes([byte]))
                await writer.drain()
            return await reader.readline()
        finally:
            writer.close()

    with pytest.raises(ConnectionError):
        await trickle(HALF_A_HEADER, b"x" * 1000)
    body = b'{"text": "Hi", "level": "A1"}'
    assert b"200" in await trickle(HALF_A_BODY[:-1].replace(b"99", b"%d" % len(body)), body)


async def test_a_tls_handshake_that_never_comes_is_ended(serve, impatient, tmp_path):
    authority, pem, trusting = trustme.CA(), tmp_path / "own.pem", ssl.create_default_context()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.configure_trust(trusting)
    server = await serve(tls_certificate=pem, tls_private_key=pem)
    with socket.create_connection(where(server.http.address), timeout=20) as silent:
        await asyncio.to_thread(wait_until_closed, silent)
    async with httpx2.AsyncClient(verify=trusting, trust_env=False) as https:
        assert (await https.get(f"https://{server.http.address}/health")).status_code == 200


async def test_beside_a_healthy_server_a_draining_one_fails_no_call(serve):
    leaving = await serve(share_ports=True, drain_s=60)
    port = where(leaving.http.address)[1]
    said = {"model": "onlevel-a1", "messages": [{"role": "user", "content": "Hi"}]}
    long = said | {"stream": True, "max_tokens": 4000, "method": "plain"}
    async with leaving.web.stream("POST", "/v1/chat/completions", json=long):
        kept_alive = await leaving.web.get("/v1/models")
        await serve(share_ports=True, http_port=port)

        async def on_new_connection():
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.sleep(0.05)
            writer.write(b"GET /v1/models HTTP/1.0\r\n\r\n")
            answer = await reader.read()
            writer.close()
            return answer.split()[1]

        early = [asyncio.create_task(on_new_connection()) for _ in range(20)]
        await asyncio.sleep(0)
        stopping = asyncio.create_task(leaving.stop())
        late = [on_new_connection() for _ in range(20)]
        assert set(await asyncio.gather(*early, *late)) == {b"200"}
        last = await leaving.web.get("/v1/models")
        assert (kept_alive.status_code, last.status_code) == (200, 200)
        assert last.headers["connection"] == "close"
        assert (await leaving.web.get("/health")).status_code == 200
        assert not stopping.done()
    await until(stopping.done, 20)
