"""The orchestrator's `Score`, `Rewrite` and `Info` calls, with their protos as JSON."""

import asyncio
from contextlib import aclosing

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from onlevel_host.http.bodies import RewriteBody, ScoreBody
from onlevel_host.http.calls import Call
from onlevel_orchestrator.service import Orchestrator


def as_json(message: Message) -> dict[str, object]:
    return MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )


async def score(orchestrator: Orchestrator, call: Call) -> None:
    report = await orchestrator.score(ScoreBody.parse(await call.body()).proto())
    await call.json(await asyncio.to_thread(as_json, report))


async def rewrite(orchestrator: Orchestrator, call: Call) -> None:
    body = RewriteBody.parse(await call.body())
    async with aclosing(orchestrator.rewrite(body.proto())) as pieces:
        async for piece in pieces:
            if body.stream:
                await call.event(await asyncio.to_thread(as_json, piece))
    if body.stream:
        await call.end_events()
    else:
        await call.json(await asyncio.to_thread(as_json, piece.rewritten))


async def info(orchestrator: Orchestrator, call: Call) -> None:
    await call.json(as_json(await orchestrator.info()))
