import json

import pytest
import trustme
from typer.testing import CliRunner

from onlevel.errors import InvalidArgument, Unauthenticated
from onlevel_cli.main import app
from onlevel_load.driver import Load
from onlevel_load.server import Server
from onlevel_load.soak import Soak
from onlevel_meter.levels import Language
from onlevel_settings import load_settings
from processes import serving


def load(command, server, *arguments, http=False, **variables):
    """The exit code and the report."""
    addresses = ["--server", server.address, *["--http-server", server.ready["http"]] * http]
    words = ["load", command, "--json", *addresses, *map(str, arguments)]
    result = CliRunner().invoke(app, words, env=variables, catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout)


def test_predictor_load_can_bypass_the_cache_and_fails_on_a_missed_objective(served, tmp_path):
    options = "--predictor", "modernbert", "--seconds", 0.5, "--prefix-characters", 1
    code, report = load("predictor", served, *options, "--plot", tmp_path / "plot.png")
    assert code == 0
    assert report["mean_step"][0]["cache_hit_rate"] > 0
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")

    code, report = load("predictor", served, *options, "--bypass-cache", "--p99-ms", 0.001)
    assert code == 1
    assert "p99 call latency" in report["failures"][0]
    assert report["mean_step"][0]["cache_hit_rate"] == 0


@pytest.mark.parametrize("over", ["grpc", "http"])
def test_generate_load_times_tokens_and_counts_refusals(served, over):
    options = "--over", over, "--max-tokens", 8, "--seconds", 0.3
    code, report = load("generate", served, *options, "--concurrency", 12, http=True)
    assert code == 1
    assert report["throughput"][0]["errors"].keys() == {"RESOURCE_EXHAUSTED"}
    assert [row["of"] for row in report["latency_ms"]] == [
        *["call", "first-token", "inter-token", "refusal"]
    ]
    assert report["mean_step"][0]["llm_batch_tokens"] > 1


def test_odd_requests_are_answered_or_refused(served):
    code, report = load("odd", served, "--requests", 120, "--concurrency", 4, http=True)
    assert (code, report["failures"]) == (0, [])
    assert {"OK", "INVALID_ARGUMENT", "200", "400"} <= {row["answer"] for row in report["answers"]}


def test_a_soak_finds_nothing_wrong_lost_or_leaked(served):
    options = "--seconds", 3, "--concurrency", 4, "--float32", "--language", "en"
    code, report = load("soak", served, *options, http=True)
    # Three seconds are too few for the caches to fill, so memory alone may still be growing.
    assert [failure for failure in report["failures"] if "memory grew" not in failure] == []
    assert code == bool(report["failures"])
    assert [report["soak"][0][count] for count in ("wrong", "lost", "leaked_streams")] == [0, 0, 0]
    assert report["traffic"][0]["replies"]


async def test_a_soak_notices_a_lost_piece(served):
    async with Server(load_settings(), served.address, served.ready["http"]) as server:
        send = server.client.send

        async def lossy(request):
            async for piece in send(request):
                if piece.completion_tokens > 2 or piece.HasField("reply"):
                    yield piece

        server.client.send = lossy
        report = await Soak(server, [Language.ENGLISH], ["lexicon"], True).run(Load(1, 60, 4))
    assert any("pieces do not join" in failure for failure in report.failures)


def test_the_key_and_trust_come_from_the_settings(tiny_model, tmp_path):
    authority, pem, trust = trustme.CA(), str(tmp_path / "own.pem"), str(tmp_path / "trust.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(trust)
    tls = {"ONLEVEL_TLS_CERTIFICATE": pem, "ONLEVEL_TLS_PRIVATE_KEY": pem}
    caller = {"ONLEVEL_API_KEY": "secret", "ONLEVEL_TLS_TRUST": trust}
    options = "--max-tokens", 2, "--seconds", 0.1
    with serving("--model", tiny_model, ONLEVEL_API_KEY="secret", **tls) as server:
        for over in ("grpc", "http"):
            assert load("generate", server, *options, "--over", over, http=True, **caller)[0] == 0
        with pytest.raises(Unauthenticated):
            load("predictor", server, ONLEVEL_TLS_TRUST=trust)


def test_mistakes_are_named_before_any_load_is_sent(served):
    with pytest.raises(InvalidArgument, match="--http-server"):
        load("soak", served)
    with pytest.raises(InvalidArgument, match="--plot"):
        load("generate", served, "--plot", "plot.docx")
    with pytest.raises(InvalidArgument, match="predictor: must be one of"):
        load("generate", served, "--predictor", "none")
