"""Replies outlive the replicas that write them, without Ray."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from host.replies import OPTIONS, REQUEST, calling, write
from onlevel import AsyncClient
from onlevel.calls import generate_request
from onlevel.errors import InvalidArgument, ResourceExhausted, Unavailable
from onlevel.v1.common_pb2 import Message
from onlevel.v1.llm_pb2 import Prompt
from onlevel.vocabulary import make_vocabulary
from onlevel_host.grpc_server import Role
from onlevel_host.remote import LLM_SLACK
from onlevel_host.replicas import ReplicaPool
from onlevel_settings import Settings
from processes import serving


def busy(servers):
    (server,) = [server for server in servers if server.services.llm.open_streams]
    return server


def conversation(*turns):
    roles = ["system", *["user", "assistant"] * len(turns)]
    messages = [Message(role=r, content=c) for r, c in zip(roles, ["Tutor.", *turns], strict=False)]
    return Prompt(messages=messages, language="en", top_k=5)


async def test_a_reply_moves_from_llm_to_llm(embedded, start, expected):
    servers = [await start(Role.LLM) for _ in range(3)]

    async def crash():
        server = busy(servers)
        servers.remove(server)
        await server.stop()

    pieces = calling(embedded, Role.LLM, *servers).orchestrator.generate(REQUEST)
    assert await write(pieces, after_3=crash, after_15=crash) == expected


@pytest.mark.parametrize("role", [Role.LLM, Role.PREDICTOR])
async def test_a_reply_waits_for_a_restart(embedded, start, role):
    request = generate_request("Hi!", "A1", vocabulary=make_vocabulary(["volcano"]), **OPTIONS)
    server, restarts = await start(role), []

    async def restart():
        await asyncio.sleep(0.5)
        await start(role, port=server.port)

    async def crash():
        await server.stop()
        restarts.append(asyncio.create_task(restart()))

    pieces = calling(embedded, role, server).orchestrator.generate(request)
    assert await write(pieces, after_5=crash) == await write(
        embedded.orchestrator.generate(request)
    )
    assert restarts[0].done()


@pytest.mark.parametrize("role", [Role.LLM, Role.PREDICTOR])
async def test_with_no_replica_left_a_reply_ends_rather_than_go_on_uncontrolled(
    embedded, start, expected, role
):
    server, sent = await start(role), ""
    with pytest.raises(Unavailable, match=f"(?i)no {role} replica answers"):
        services = calling(embedded, role, server, failover_s=0.3)
        async for piece in services.orchestrator.generate(REQUEST):
            sent += piece.text
            await server.stop()
    assert sent
    assert expected[0].startswith(sent)


async def test_a_draining_llm_finishes_its_stream_while_new_ones_go_elsewhere(
    embedded, start, expected
):
    servers = [await start(Role.LLM, drain_s=60) for _ in range(2)]
    orchestrator, draining = calling(embedded, Role.LLM, *servers).orchestrator, []

    async def drain():
        leaving = busy(servers)
        draining.append(asyncio.create_task(leaving.stop()))
        await asyncio.sleep(0.1)
        assert await write(orchestrator.generate(REQUEST)) == expected
        assert leaving.services.llm.open_streams == 1

    assert await write(orchestrator.generate(REQUEST), after_3=drain) == expected
    await asyncio.wait_for(draining[0], 30)


async def test_a_stream_that_the_llm_dropped_as_idle_is_opened_again(embedded, start, expected):
    server = await start(Role.LLM, idle_timeout_s=0.3)
    pieces = calling(embedded, Role.LLM, server).orchestrator.generate(REQUEST)
    assert await write(pieces, after_3=lambda: asyncio.sleep(0.6)) == expected


async def test_each_turn_of_a_conversation_goes_to_the_same_llm(embedded, start):
    servers, homes = [await start(Role.LLM) for _ in range(2)], set()

    async def home(*turns):
        while any(server.services.llm.open_streams for server in servers):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        # Each turn may come through another orchestrator.
        async with calling(embedded, Role.LLM, *servers).llm.open(conversation(*turns)) as stream:
            await stream.candidates([])
            return busy(servers)

    for number in range(24):
        first = await home(f"Question {number}")
        assert await home(f"Question {number}", "An answer.", "Why?") is first
        homes.add(first)
    assert len(homes) == 2


async def test_a_popular_opening_spills_over_and_a_full_service_refuses_at_once(embedded, start):
    room = LLM_SLACK + 4
    servers = [await start(Role.LLM, llm={"max_streams": room}) for _ in range(2)]
    llm = calling(embedded, Role.LLM, *servers).llm
    async with AsyncExitStack() as streams:

        async def open_streams(count):
            for _ in range(count):
                stream = await streams.enter_async_context(llm.open(conversation("Hello")))
                await stream.candidates([])
            return sorted(server.services.llm.open_streams for server in servers)

        assert await open_streams(LLM_SLACK + 2) == [1, LLM_SLACK + 1]
        assert await open_streams(2 * room - LLM_SLACK - 2) == [room, room]
        with pytest.raises(ResourceExhausted):
            await open_streams(1)
    assert [replica.open_calls for replica in llm.replicas.in_order(b"")] == [0, 0]


async def test_a_bad_request_is_not_tried_again(embedded, start):
    llm = calling(embedded, Role.LLM, await start(Role.LLM), failover_s=600).llm
    async with llm.open(Prompt(language="en", top_k=5)) as stream:
        with pytest.raises(InvalidArgument, match="messages"):
            await stream.candidates([])


@given(st.integers(2, 6), st.integers(0, 9999))
async def test_keys_spread_evenly_and_a_lost_replica_moves_only_its_own(count, salt):
    addresses = [f"127.0.0.1:{20000 + salt + number}" for number in range(count)]
    replicas, keys = ReplicaPool("LLM", addresses, Settings(), slack=0), range(300)
    before = [replicas.in_order(b"%d" % key)[0].address for key in keys]
    await replicas.update(addresses[1:])
    after = [replicas.in_order(b"%d" % key)[0].address for key in keys]
    await replicas.update([])
    assert min(map(Counter(before).get, addresses)) > len(keys) / count / 2
    assert all(old in (new, addresses[0]) for old, new in zip(before, after, strict=True))


async def test_a_reply_resumes_the_same_after_any_piece(embedded, expected):
    request = generate_request("Why do volcanoes erupt?", "A1", **OPTIONS)
    *pieces, _ = [piece async for piece in embedded.orchestrator.generate(request)]
    for piece in pieces:
        request.resume.text += piece.text
        request.resume.token_ids.extend(piece.token_ids)
        rest = [piece async for piece in embedded.orchestrator.generate(request)]
        assert request.resume.text + "".join(piece.text for piece in rest) == expected[0]


@pytest.mark.parametrize("before_first_piece", [False, True])
async def test_the_client_goes_on_at_another_orchestrator(
    embedded, start, expected, before_first_piece
):
    # The first orchestrator waits in vain for an LLM, if it is to die before it has sent anything.
    llm, gone = await start(Role.LLM), await start(Role.LLM)
    await gone.stop()
    first = await start(
        Role.ORCHESTRATOR,
        llm_address=(gone if before_first_piece else llm).address,
        share_ports=True,
    )

    async def replace():
        while not first.services.orchestrator.open_replies:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await start(Role.ORCHESTRATOR, llm_address=llm.address, port=first.port, share_ports=True)
        await first.stop()

    async with AsyncClient(first.address) as client:
        if before_first_piece:
            written, _ = await asyncio.gather(write(client.send(REQUEST)), replace())
        else:
            written = await write(client.send(REQUEST), after_1=replace)
    assert written == expected


async def test_a_reply_outlives_a_killed_predictor_process(embedded, start, expected):
    with serving("predictor") as server:
        services = calling(embedded, Role.PREDICTOR, server)
        port = server.address.rpartition(":")[2]

        async def kill():
            server.process.kill()
            server.process.wait()
            await start(Role.PREDICTOR, port=port)

        assert await write(services.orchestrator.generate(REQUEST), after_5=kill) == expected
