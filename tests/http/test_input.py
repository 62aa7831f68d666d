"""Odd, oversized and foreign requests, and uploads."""

import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onlevel_host.http.bodies import ChatBody
from onlevel_host.http.calls import MAX_BODY_BYTES
from onlevel_host.http.words import MAX_UPLOAD_BYTES
from onlevel_importers import read_word_list
from onlevel_importers.files import MAX_TEXT_BYTES
from onlevel_meter.levels import Language

CHAT = "/v1/chat/completions"
DECK = Path(__file__).parents[1] / "importers" / "exports" / "current.apkg"
FIELDS = [field.alias or name for name, field in ChatBody.model_fields.items()]
KEYS = st.sampled_from(["role", "content", "type", "text", "id", "known", "unknown"])
EDGES = [2**31, 2**63, -(2**63) - 1, 10**400, 1e308, "\ud83d", "\0", "<|im_end|>", "user", "N5"]
ODD = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=8) | st.sampled_from([0, *EDGES]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)


def assert_answered_or_refused(response):
    assert response.status_code in (200, 400, 404), response.text
    assert response.is_success or response.json()["error"]["message"]


@settings(max_examples=400)
@given(st.dictionaries(st.sampled_from(FIELDS), ODD, min_size=1, max_size=2))
def test_no_odd_field_is_a_server_error(http, chat, fields):
    body = chat(max_completion_tokens=1) | fields
    assert_answered_or_refused(http.post(CHAT, content=json.dumps(body)))


@given(ODD, st.sampled_from(["A1", "N5"]), st.none() | ODD)
def test_no_odd_text_is_a_server_error(http, chat, text, level, vocabulary):
    shared = {"level": level, "vocabulary": vocabulary}
    body = chat(messages=[{"role": "user", "content": text}], max_tokens=1, **shared)
    assert_answered_or_refused(http.post(CHAT, content=json.dumps(body)))
    assert_answered_or_refused(http.post("/v1/score", content=json.dumps(shared | {"text": text})))


@given(st.sampled_from([b"", b"PK\x03\x04", b"\x1f\x8b", b"#onlevel:", b"["]), st.binary())
def test_no_odd_upload_is_a_server_error(http, start, rest):
    assert_answered_or_refused(http.post("/v1/words?level=A1", content=start + rest))


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff\xfe", b"[" * 100_000], ids=range(5))
def test_a_body_that_is_no_json_object(http, body):
    response = http.post(CHAT, content=body)
    assert response.status_code == 400
    assert response.json()["error"]["message"].startswith("body: ")


@pytest.mark.parametrize(
    ("path", "status"),
    [(CHAT, 405), ("/v1/embeddings", 404), ("/static/%2e%2e", 404), ("/static/%00", 404)],
)
def test_a_wrong_route_has_the_same_error_shape(http, path, status):
    response = http.get(path)
    assert response.status_code == status
    assert response.json()["error"]["type"] == "invalid_request_error"


def test_size_limits_hold_whether_or_not_the_length_is_declared(tiny_server, http, post):
    with post(tiny_server, {}, {"content-length": MAX_BODY_BYTES + 1}) as connection:
        assert connection.getresponse().status == 413
    for path, limit in [(CHAT, MAX_BODY_BYTES), ("/v1/words?level=A1", MAX_UPLOAD_BYTES)]:
        response = http.post(path, content=(b" " * 2**20 for _ in range((limit >> 20) + 1)))
        assert response.status_code == 413
        assert f"{limit >> 20} MiB" in response.json()["error"]["message"]


def test_a_file_that_unpacks_past_its_limit_is_too_large(http):
    packed = gzip.compress(b"\n" * (MAX_TEXT_BYTES + 1), 1)
    assert http.post("/v1/words?level=A1", content=packed).status_code == 413


@pytest.mark.parametrize("learned_only", [False, True])
def test_an_uploaded_deck_reads_as_the_file_does(http, learned_only):
    words = read_word_list(DECK, Language.JAPANESE, learned_only=learned_only)
    options = {"level": "N4", "learned_only": learned_only}
    response = http.post("/v1/words", params=options, content=DECK.read_bytes())
    lists = {"known": [*words.known], "unknown": [], "due": [*words.due]}
    assert response.json() == {**lists, "summary": words.summary()}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "https://other.example"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "localhost:8000", "origin": "http://localhost:3000"}, 403),
        ({"host": "rebound.example:8000", "origin": "http://rebound.example:8000"}, 403),
        ({"host": "localhost.rebound.example"}, 403),
        ({"host": "[bad"}, 403),
        ({"host": "localhost:8000", "origin": "http://localhost:8000"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"host": "host.docker.internal:8000", "sec-fetch-mode": "cors"}, 200),
    ],
)
def test_only_its_own_page_and_back_ends_may_call_a_server_with_no_key(http, chat, headers, status):
    for response in (
        http.post(CHAT, json=chat(), headers=headers),
        http.get("/metrics", headers=headers),
    ):
        assert response.status_code == status
        assert "access-control-allow-origin" not in response.headers
