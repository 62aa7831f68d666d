"""Keys, TLS, logs, limits on replies, and a server's life."""

import asyncio
import json
import socket
import ssl

import httpx2
import pytest
import trustme

from onlevel_host.assembly import Services
from onlevel_host.http.app import make_app
from onlevel_settings import load_settings
from processes import onlevel, serving, wait_until

CHAT = "/v1/chat/completions"
SITE = "https://chat.example"


def client(address, scheme="http", **options):
    return httpx2.Client(base_url=f"{scheme}://{address}", timeout=60, trust_env=False, **options)


def test_keys_tls_and_a_log_without_secrets(tiny_server, chat, tmp_path):
    authority, pem, context = trustme.CA(), tmp_path / "both.pem", ssl.create_default_context()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.configure_trust(context)
    tls = {"ONLEVEL_TLS_CERTIFICATE": str(pem), "ONLEVEL_TLS_PRIVATE_KEY": str(pem)}
    arguments = "orchestrator", "--llm-address", tiny_server.address
    with (
        serving(*arguments, ONLEVEL_API_KEY="right-secret", **tls) as server,
        client(server.ready["http"], "https", verify=context) as https,
    ):
        assert [https.get(path).status_code for path in ("/health", "/")] == [200, 200]
        calls = [("GET", "/metrics"), ("GET", "/v1/models"), ("POST", "/v1/words")]
        for method, path in [*calls, ("POST", "/v1/score"), ("POST", CHAT)]:
            refusal = https.request(method, path, headers={"authorization": "Bearer wrong-secret"})
            assert refusal.status_code == 401
            assert "secret" not in refusal.text
        https.headers.update({"authorization": "Bearer right-secret", "x-request-id": "mine"})
        said = {"role": "user", "content": "my secret"}
        answer = https.post(CHAT, json=chat(messages=[said]))
        assert (answer.status_code, answer.headers["x-request-id"]) == (200, "mine")
        refusal = https.post(CHAT, json=chat(messages=[said | {"content": [said]}]))
        assert refusal.status_code == 400
        metrics = https.get("/metrics?secret").text
        assert 'code="UNAUTHENTICATED",method="ChatCompletions"} 1.0' in metrics
        assert "secret" not in refusal.text + metrics + server.log_file.read_text()
        assert "mine" in {call["request_id"] for call in tiny_server.log("call")}


def test_a_servers_life(tiny_server, chat, post):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = "orchestrator", "--llm-address", tiny_server.address, "--http-port", port
    settings = {"ONLEVEL_MAX_REPLIES": "1", "ONLEVEL_HTTP_ORIGINS": json.dumps([SITE])}
    with serving(*arguments, **settings) as server, client(f"127.0.0.1:{port}") as http:

        def health():
            try:
                response = http.get("/health")
            except httpx2.ConnectError:
                return None
            return response.status_code, response.json()["status"]

        assert wait_until(health) == (503, "loading")
        wait_until(lambda: health() == (200, "ready"))
        trusted = http.post(CHAT, json=chat(), headers={"origin": SITE})
        assert (trusted.status_code, trusted.headers["access-control-allow-origin"]) == (200, SITE)

        with post(server, chat(stream=True, max_tokens=300, method="plain")) as connection:
            stream = connection.getresponse()
            assert http.post(CHAT, json=chat(stream=True)).status_code == 429
            server.process.terminate()
            wait_until(lambda: health() == (503, "draining"))
            assert http.post(CHAT, json=chat()).status_code == 503
            events = stream.read()
        assert b'"finish_reason":"length"' in events
        assert events.endswith(b"data: [DONE]\n\n")
        assert server.process.wait(30) == 0
        assert "Traceback" not in server.log_file.read_text()


def test_another_role_has_only_health_and_metrics():
    with serving("llm") as server, client(server.ready["http"]) as http:
        statuses = [http.get(path).status_code for path in ("/health", "/metrics", "/", CHAT)]
    assert statuses == [200, 200, 404, 404]


def test_a_port_in_use_is_one_line(http):
    result = onlevel("serve", "llm", "--port", 0, "--http-port", http.base_url.port)
    assert result.returncode == 1
    assert result.stderr.startswith("onlevel: can't listen") and result.stderr.count("\n") == 1


@pytest.mark.parametrize(("whole_body", "status"), [(True, 200), (False, 408)])
async def test_a_caller_that_goes_quiet_loses_its_place(tiny_server, chat, whole_body, status):
    # At the ASGI interface: a socket's buffers would take in a whole reply first.
    services = Services(load_settings(llm_address=tiny_server.address, idle_timeout_s=0.2))
    body = json.dumps(chat(stream=True, max_tokens=4000, method="plain")).encode()
    inbox, outbox = asyncio.Queue(), asyncio.Queue(3)
    inbox.put_nowait({"type": "http.request", "body": body, "more_body": not whole_body})
    scope = {"type": "http", "method": "POST", "path": CHAT, "headers": []}
    await asyncio.wait_for(make_app(services)(scope, inbox.get, outbox.put), 60)
    assert outbox.get_nowait()["status"] == status
    assert services.orchestrator.open_replies == 0
