import json
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import httpx2
import pytest
from openai import OpenAI


@pytest.fixture(scope="session")
def http(tiny_server):
    url = f"http://{tiny_server.ready['http']}"
    with httpx2.Client(base_url=url, timeout=60, trust_env=False) as client:
        yield client


@pytest.fixture(scope="session")
def openai(http):
    return OpenAI(base_url=http.base_url.join("/v1"), api_key="unused", max_retries=0)


@pytest.fixture(scope="session")
def chat():
    """A request body: `fields`, over the least that is valid."""

    def body(**fields):
        messages = [{"role": "user", "content": "Hello"}]
        return {"model": "onlevel-a1", "messages": messages, "max_tokens": 3} | fields

    return body


@pytest.fixture(scope="session")
def post():
    """Sends a chat request, and hands over the connection with its answer unread."""

    @contextmanager
    def connect(server, body, headers=()):
        with closing(HTTPConnection(server.ready["http"], timeout=60)) as connection:
            connection.request("POST", "/v1/chat/completions", json.dumps(body), dict(headers))
            yield connection

    return connect
