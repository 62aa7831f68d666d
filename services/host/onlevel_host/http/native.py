"""The orchestrator's `Score`, `Rewrite` and `Info` calls, with their protos as JSON."""

import asyncio
import copy
from contextlib import aclosing

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from onlevel.v1.orchestrator_pb2 import ScoreResponse
from onlevel_host.http.bodies import RewriteBody, ScoreBody
from onlevel_host.http.calls import Call
from onlevel_meter.pauses import with_pauses
from onlevel_orchestrator.service import Orchestrator


def as_json(message: Message) -> dict[str, object]:
    if isinstance(message, ScoreResponse) and message.words:
        # A long text has 100,000 words, and converting them at once would hold up replies.
        rest = copy.copy(message)
        rest.ClearField("words")
        return as_json(rest) | {"words": [as_json(word) for word in with_pauses(message.words)]}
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
