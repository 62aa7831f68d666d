"""Replies get past a replica that falls silent, and wait for one that is only slow."""

import asyncio
import signal
import threading
import time
from contextlib import asynccontextmanager, contextmanager

import pytest

from host.replies import REQUEST, calling, until, write
from onlevel.errors import FailedPrecondition, Unavailable
from onlevel.v1.common_pb2 import Message
from onlevel.v1.llm_pb2 import DecodeResponse, Prompt
from onlevel_host.grpc_server import Role
from onlevel_llm.service import LlmService
from onlevel_runtime.batching import Batcher
from onlevel_runtime.loading import Stage, report_stage
from onlevel_runtime.progress import progress

PROMPT = Prompt(messages=[Message(role="user", content="Hi")], language="en", top_k=5)
HASTY = {"stall_s": 1, "failover_s": 1}
# Far more than any of this takes, and less than gRPC needs to notice a frozen peer by itself.
SOON_S = 20


@pytest.fixture(autouse=True)
def own_progress(monkeypatch):
    """Callers and replicas share this process, so a caller's waiting must not pass for progress."""
    monkeypatch.setattr("onlevel_host.replicas.progress", type(progress)())


@contextmanager
def freezing(server):
    async def freeze():
        server.process.send_signal(signal.SIGSTOP)

    try:
        yield freeze
    finally:
        server.process.send_signal(signal.SIGCONT)


class StandIn:
    """An LLM whose every answer first waits for `work`."""

    def __init__(self, work):
        self.work, self.calls = work, 0

    @asynccontextmanager
    async def open(self, _prompt):
        yield self

    async def candidates(self, *_):
        self.calls += 1
        await self.work()
        return DecodeResponse(token_ids=[1])


async def first_step(embedded, *servers):
    async with calling(embedded, Role.LLM, *servers, **HASTY).llm.open(PROMPT) as stream:
        return await stream.candidates([])


@pytest.mark.parametrize("role", [Role.LLM, Role.PREDICTOR])
async def test_a_reply_gets_past_a_frozen_process_unchanged(
    embedded, serve, expected, tiny_server, role
):
    services, healthy = calling(embedded, role, tiny_server, stall_s=0.8), await serve(role)
    replicas = getattr(services, role).replicas
    with freezing(tiny_server) as freeze:

        async def freeze_and_add():
            await freeze()
            # The reply's next call must be under way before it has a choice.
            adding = replicas.update([tiny_server.address, healthy.address])
            asyncio.get_running_loop().call_later(0.3, asyncio.create_task, adding)

        pieces = services.orchestrator.generate(REQUEST)
        assert await asyncio.wait_for(write(pieces, after_3=freeze_and_add), SOON_S) == expected
        assert {replicas.in_order(b"%d" % n)[0].address for n in range(20)} == {healthy.address}
    await until(lambda: not any(replica.open_calls for replica in replicas.in_order(b"")))


async def test_with_the_only_llm_frozen_a_reply_ends_and_health_fails_until_it_thaws(
    serve, tiny_server, expected
):
    server = await serve(Role.ORCHESTRATOR, llm_address=tiny_server.address, **HASTY)
    await until(lambda: server.services.health.is_ready)
    with freezing(tiny_server) as freeze:
        with pytest.raises(Unavailable, match="no LLM replica answers: silent"):
            pieces = server.services.orchestrator.generate(REQUEST)
            await asyncio.wait_for(write(pieces, after_3=freeze), SOON_S)
        await until(lambda: not server.services.health.is_ready, SOON_S)
        health = await server.web.get("/health")
        assert (health.status_code, health.json()) == (503, {"status": "no_replica"})
    await until(lambda: server.services.health.is_ready, SOON_S)
    assert await write(server.services.orchestrator.generate(REQUEST)) == expected


async def test_a_replica_that_answers_all_but_the_call_is_passed_over_or_given_up(embedded, serve):
    mute = await serve(Role.LLM, llm=(never := StandIn(asyncio.Event().wait)))
    healthy = await serve(Role.LLM, llm=StandIn(lambda: asyncio.sleep(0)))
    with pytest.raises(Unavailable, match="silent"):
        await asyncio.wait_for(first_step(embedded, mute), SOON_S)
    llm, never.calls = calling(embedded, Role.LLM, mute, healthy, stall_s=0.8).llm, 0
    for number in range(30):
        prompt = Prompt(messages=[Message(role="user", content=str(number))])
        async with llm.open(prompt) as stream:
            assert (await asyncio.wait_for(stream.candidates([]), SOON_S)).token_ids
    assert never.calls == 1


async def test_a_long_prompt_is_waited_for_and_not_sent_twice(embedded, serve):
    batcher = Batcher(lambda jobs: time.sleep(0.05) or jobs, 1)

    async def prefill():
        for chunk in range(50):
            await batcher.submit(chunk, 1)

    slow = StandIn(prefill)
    servers = [await serve(Role.LLM, llm=slow) for _ in range(2)]
    assert (await first_step(embedded, *servers)).token_ids
    assert slow.calls == 1


async def test_a_download_is_waited_for_and_shown(embedded, serve, monkeypatch):
    downloaded, model = threading.Event(), await embedded.llm.load("en")

    def load_model(name, _settings):
        if name == "missing":
            raise FailedPrecondition("can't load")
        report_stage(Stage.DOWNLOADING)
        downloaded.wait(60)
        return model

    async def states():
        return (await front.web.get("/v1/info")).json()["model_states"]

    monkeypatch.setattr("onlevel_llm.service.load_model", load_model)
    names = {"model": None, "japanese_model": "missing"}
    llm = LlmService(embedded.settings.llm.model_copy(update=names))
    back = await serve(Role.LLM, llm=llm)
    front = await serve(Role.ORCHESTRATOR, llm_address=back.address)
    assert await states() == {"en": "unloaded", "ja": "unloaded"}
    step = asyncio.create_task(first_step(embedded, back))
    await asyncio.sleep(2)
    assert (await states())["en"] == "downloading"
    assert (await front.web.get("/health")).status_code == 200
    downloaded.set()
    assert (await step).token_ids
    with pytest.raises(FailedPrecondition):
        await llm.load("ja")
    assert await states() == {"en": "ready", "ja": "failed"}


async def test_a_stuck_step_fails_the_call_and_the_replicas_health(embedded, serve):
    released = threading.Event()
    batcher = Batcher(lambda jobs: released.wait(60) and jobs, 1)
    server = await serve(Role.LLM, llm=StandIn(lambda: batcher.submit(0, 1)), failover_s=0.5)
    try:
        with pytest.raises(Unavailable, match="silent"):
            await asyncio.wait_for(first_step(embedded, server), SOON_S)
        assert (await server.web.get("/health")).json() == {"status": "stuck"}
    finally:
        released.set()
    await until(lambda: server.services.health.is_ready)


async def test_a_busy_replica_that_keeps_failing_is_not_tried_for_ever(embedded, serve):
    async def fail_slowly():
        with progress.waiting():
            await asyncio.sleep(0.7)
        raise Unavailable("the upstream is down")

    with pytest.raises(Unavailable, match="the upstream is down"):
        server = await serve(Role.LLM, llm=StandIn(fail_slowly))
        await asyncio.wait_for(first_step(embedded, server), SOON_S)


async def test_once_an_outage_has_lasted_a_new_call_is_not_kept_waiting(serve, start, monkeypatch):
    monkeypatch.setattr("onlevel_host.replicas.RETRY_PAUSE_S", 600)
    await (gone := await start(Role.LLM)).stop()
    server = await serve(Role.ORCHESTRATOR, llm_address=gone.address, failover_s=0.3)
    await asyncio.sleep(0.4)
    with pytest.raises(Unavailable, match="no LLM replica answers"):
        await asyncio.wait_for(write(server.services.orchestrator.generate(REQUEST)), SOON_S)
