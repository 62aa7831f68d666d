"""The life of one secured cluster. The tests run in order."""

import asyncio
import ipaddress
import os
import re
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.error import HTTPError

import grpc
import openai
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from huggingface_hub import hf_hub_download

from cluster.clusters import PATIENCE_S
from cluster.replies import REQUESTS, STREAMS, embedded, join, unretried_load
from cluster.secured import HTTP, KEY, PROFILE, Cluster
from models import CHAT_MODEL
from onlevel import AsyncClient, Client
from onlevel.channel import DEFAULT_ADDRESS, key_metadata, open_async_channel, open_channel
from onlevel.errors import Unauthenticated
from onlevel.v1.llm_pb2 import DecodeRequest, Prompt
from onlevel.v1.llm_pb2_grpc import LlmServiceStub
from onlevel.v1.predictor_pb2 import PredictRequest
from onlevel.v1.predictor_pb2_grpc import PredictorServiceStub
from prompts import ENGLISH


@pytest.fixture(scope="module")
def model(request):
    if request.config.getoption("short"):
        return request.getfixturevalue("tiny_model")
    return str(Path(hf_hub_download(CHAT_MODEL, "config.json")).parent)


@pytest.fixture(scope="module")
def predictor(request):
    return "lexicon" if request.config.getoption("short") else "both"


@pytest.fixture(scope="module")
def cluster(model, predictor, tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("home"), predictor)
    try:
        # Of two commands at once, one must start the cluster and the other must leave it alone.
        with ThreadPoolExecutor() as threads:
            arguments = "start", "profile.toml", "--model", model
            both = threads.map(lambda _: cluster.attempt(*arguments), range(2))
        first, second = sorted(both, key=lambda result: result.returncode)
        assert DEFAULT_ADDRESS in first.stdout, first.stderr
        assert "a local cluster is running" in second.stderr
        yield cluster
    finally:
        cluster.run("stop")


@pytest.fixture(scope="module")
async def expected(model, predictor):
    return await embedded(model, default=predictor)


@pytest.fixture
async def client(cluster):
    async with AsyncClient(api_key=KEY, tls=cluster.trust, timeout=PATIENCE_S) as client:
        yield client


async def is_listening(address):
    port = int(address.rpartition(":")[2])
    sockets = await asyncio.to_thread(psutil.net_connections, "tcp")
    return any(s.laddr.port == port and s.status == psutil.CONN_LISTEN for s in sockets)


@asynccontextmanager
async def streaming(client, expected, finished):
    """Keeps eight replies in progress. Any that fails or differs fails the test."""
    going = True

    async def repeat(request, reply):
        while going:
            assert await join(client.send(request)) == reply
            finished.append(reply)

    async with asyncio.TaskGroup() as group:
        for request, reply in zip(REQUESTS, expected, strict=True):
            group.create_task(repeat(request, reply))
        yield
        going = False


async def test_the_same_tokens_as_the_embedded_run(client, expected):
    assert all(text for text, _ in expected)
    assert await asyncio.gather(*(join(client.send(r)) for r in REQUESTS)) == expected
    print(*(repr(text) for text, _ in expected), sep="\n")


def test_one_address_serves_grpc_health_reflection_and_http(cluster, expected):
    with open_channel(DEFAULT_ADDRESS, cluster.trust) as channel:
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert health.status == health_pb2.HealthCheckResponse.SERVING
        services = set(ProtoReflectionDescriptorDatabase(channel).get_services())
        assert {"onlevel.v1.OrchestratorService", "onlevel.v1.PredictorService"} <= services
    assert "ready" in cluster.get("/health")
    assert "<html" in cluster.get("/")
    http = openai.DefaultHttpxClient(verify=cluster.tls)
    completion = openai.OpenAI(
        base_url=f"{HTTP}/v1", api_key=KEY, http_client=http
    ).chat.completions.create(
        model="onlevel-a1",
        messages=[{"role": "user", "content": ENGLISH[0]}],
        seed=0,
        max_tokens=24,
    )
    assert completion.choices[0].message.content == expected[0][0]


async def test_one_page_has_the_metrics_of_every_replica(cluster):
    for service, replicas in cluster.replicas().items():
        assert (
            await cluster.metric("process_start_time_seconds", service)
        ).keys() == replicas.keys()
    tokens = await cluster.metric("onlevel:generation_tokens_total", "orchestrator")
    assert tokens.total() > STREAMS


def test_no_port_takes_work_without_a_key(cluster):
    with Client(tls=cluster.trust) as client, pytest.raises(Unauthenticated):
        client.info()
    with pytest.raises(HTTPError, match="401"):
        cluster.get("/metrics", key="wrong")
    predictor = next(iter(cluster.replicas()["predictor"].values()))
    with (
        open_channel(predictor["address"], cluster.trust) as channel,
        pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"),
    ):
        # Not even a caller's key opens a replica's own port.
        request = PredictRequest(level="A1", candidates=["a"])
        PredictorServiceStub(channel).Predict(request, metadata=key_metadata(KEY))

    beyond_loopback = [
        listener.laddr.port
        for process in cluster.processes()
        for listener in process.net_connections()
        if listener.status in (psutil.CONN_LISTEN, psutil.CONN_NONE)
        and not ipaddress.ip_address(listener.laddr.ip.removeprefix("::ffff:")).is_loopback
    ]
    # Serve opens one in each replica, and can't be told not to.
    assert len(beyond_loopback) == 6
    for port in beyond_loopback:
        with (
            open_channel(f"127.0.0.1:{port}") as channel,
            pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"),
        ):
            channel.unary_unary("/ray.serve.ASGIService/HandleRequest")(b"", timeout=60)


def test_a_second_start_is_refused(cluster):
    assert "a local cluster is running" in cluster.attempt("start").stderr


async def test_health_and_metrics_outlast_serves_controller(cluster):
    replicas = {id_ for each in cluster.replicas().values() for id_ in each}
    (controller,) = (p for p in cluster.processes() if "ServeController" in p.cmdline()[0])
    controller.kill()

    def until_it_is_back():
        while {id_ for each in cluster.replicas().values() for id_ in each} != replicas:
            pass

    recovering, scrapes = asyncio.create_task(asyncio.to_thread(until_it_is_back)), 0
    while not recovering.done():
        assert "ready" in await asyncio.to_thread(cluster.get, "/health")
        page = await asyncio.to_thread(cluster.get, "/metrics")
        assert set(re.findall(r'process_start_time_seconds{replica="(\w+)"', page)) == replicas
        scrapes += 1
        await asyncio.sleep(0.1)
    await recovering
    print(f"{scrapes} health checks and whole scrapes while the controller recovered")


async def test_kills_lose_no_reply_and_change_no_character(cluster, client, expected, request):
    load = {
        "llm": "onlevel:llm_open_streams",
        "predictor": "onlevel:calls_total",
        "orchestrator": "onlevel:num_requests_running",
    }
    rounds, killed, finished = 1 if request.config.getoption("short") else 7, [], []
    for _ in range(rounds):
        replicas = cluster.replicas()
        async with streaming(client, expected, finished):
            for service, name in load.items():
                idle = await cluster.metric(name, service) if service == "predictor" else Counter()
                while not (working := await cluster.metric(name, service) - idle):  # noqa: ASYNC110
                    await asyncio.sleep(0.2)
                killed.append(max(working, key=working.get))
                os.kill(replicas[service][killed[-1]]["pid"], signal.SIGKILL)
                await asyncio.sleep(1)
        for service in load:
            await cluster.wait_for(service, 2, without=killed)
    assert len(set(killed)) == 3 * rounds
    print(f"{len(killed)} kills of busy replicas; {len(finished)} replies, none lost or changed")


@pytest.mark.long
async def test_a_frozen_replica_is_passed_over_and_replaced(cluster, client, expected):
    frozen = next(iter(cluster.replicas()["llm"].values()))
    process = psutil.Process(frozen["pid"])
    try:
        async with streaming(client, expected, []):
            process.suspend()
            assert (await cluster.metric("onlevel:replica_up", "llm")).total() == 1
        await cluster.wait_for("llm", 2, without=[frozen["id"]])
    finally:
        with suppress(psutil.NoSuchProcess):
            process.resume()


@pytest.mark.parametrize("service", ["llm", "orchestrator"])
async def test_scaling_down_fails_no_call_and_restarts_nothing(cluster, client, expected, service):
    before, finished = cluster.replicas(), []
    async with streaming(client, expected, finished):
        await asyncio.to_thread(cluster.run, "scale", service, 1)
    after = cluster.replicas()
    (survivor,) = after.pop(service)
    assert survivor in before.pop(service)
    assert after == before


async def test_a_new_key_and_setting_replace_only_the_orchestrators(cluster, expected):
    before, scaled_down = cluster.replicas(), PROFILE.replace("{ min = 2, max = 2 }", "{}")
    cluster.edit('more_api_keys = ["another-key"]', "idle_timeout_s = 200", profile=scaled_down)
    async with unretried_load(cluster, expected) as finished:
        said = await asyncio.to_thread(cluster.run, "apply")
    assert "changed: idle_timeout_s, more_api_keys" in said
    after = cluster.replicas()
    assert after.pop("orchestrator").keys().isdisjoint(before.pop("orchestrator"))
    assert after == before
    assert "onlevel-a1" in cluster.get("/v1/models", key="another-key")
    print(f"{len(finished)} replies during `apply`, none failed or changed")


@pytest.mark.long
async def test_load_alone_takes_predictors_from_one_to_three_and_back(cluster):
    cluster.run("scale", "predictor", 1)
    real = cluster.replicas()["predictor"]
    cluster.call("pace_the_predictor", 1, 1)
    await cluster.wait_for("predictor", 1, without=real)
    answered = 0

    @asynccontextmanager
    async def load(callers):
        """Any call that fails fails the test."""
        request = PredictRequest(
            level="A1", predictor="lexicon", prefix="It is", candidates=[" good", " molten"] * 16
        )
        going = True

        async def repeat(stub):
            nonlocal answered
            while going:
                response = await stub.Predict(request, metadata=key_metadata(KEY))
                assert response.scores[0] > response.scores[1]
                answered += 1

        async with (
            open_async_channel(DEFAULT_ADDRESS, cluster.trust) as channel,
            asyncio.TaskGroup() as group,
        ):
            for _ in range(callers):
                group.create_task(repeat(PredictorServiceStub(channel)))
            yield
            going = False

    async def calls_a_second():
        await asyncio.sleep(3)
        start, before = time.perf_counter(), answered
        await asyncio.sleep(15)
        return (answered - before) / (time.perf_counter() - start)

    async with load(24):
        one = await calls_a_second()
    async with load(1):
        await asyncio.to_thread(cluster.call, "pace_the_predictor", 1, 3)
        await asyncio.sleep(15)
        await cluster.wait_for("predictor", 1)
        async with load(23):
            await cluster.wait_for("predictor", 3)
            three = await calls_a_second()
        await cluster.wait_for("predictor", 1)
        # Until the two that left have drained and ended.
        await asyncio.sleep(10)
    print(f"one replica {one:.1f} calls/s, three {three:.1f}; {answered} calls, none failed")
    assert three >= 2.5 * one


async def test_stop_lets_a_reply_finish_and_leaves_nothing(cluster):
    processes = cluster.processes()
    (llm,) = cluster.replicas()["llm"].values()
    key = cluster.call("print_cluster_key").split()[-1]
    # A stream held open straight to the LLM is a reply that lasts as long as the test needs.
    async with open_async_channel(llm["address"], cluster.trust) as channel:
        call = LlmServiceStub(channel).Decode(metadata=key_metadata(key))
        prompt = Prompt(messages=REQUESTS[0].messages, language="en", top_k=5)
        await call.write(DecodeRequest(prompt=prompt))
        first = await call.read()
        stopping = asyncio.create_task(asyncio.to_thread(cluster.run, "stop"))

        async def step():
            await asyncio.sleep(0.5)
            await call.write(DecodeRequest())
            assert (await call.read()).token_ids == first.token_ids

        async with asyncio.timeout(PATIENCE_S):
            while await is_listening(llm["address"]):
                await step()
        assert not await is_listening(DEFAULT_ADDRESS)
        for _ in range(6):
            await step()
        assert not stopping.done()
        call.cancel()
    await stopping
    _, alive = psutil.wait_procs(processes, timeout=60)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    assert "no local cluster is running" in cluster.attempt("show").stderr


def test_nothing_tried_to_leave_the_machine(cluster):
    """Where loopback is the only network, the kernel counts every attempt to reach another."""
    names, values = map(str.split, Path("/proc/net/snmp").read_text().splitlines()[:2])
    assert values[names.index("OutNoRoutes")] == "0"
    counters = dict(map(str.split, Path("/proc/net/snmp6").read_text().splitlines()))
    assert counters["Ip6OutNoRoutes"] == "0"
