"""OpenAI's Responses API, for text."""

import secrets
import time
from contextlib import aclosing
from itertools import count
from typing import Annotated, Literal, TypeAlias

from pydantic import BeforeValidator, Field

from onlevel.errors import DeadlineExceeded, InvalidArgument, OnlevelError
from onlevel.v1.common_pb2 import Message as Turn
from onlevel.v1.orchestrator_pb2 import GenerateRequest, Reply
from onlevel_host.http.bodies import Body, GenerateBody, Message, ResponseFormat, model_name
from onlevel_host.http.calls import Call
from onlevel_host.http.errors import code_of
from onlevel_host.http.native import as_json
from onlevel_host.http.stored import store, stored
from onlevel_orchestrator.options import MAX_MESSAGES
from onlevel_orchestrator.service import Orchestrator

Json: TypeAlias = dict[str, object]


def _as_items(given: object) -> object:
    return [{"role": "user", "content": given}] if isinstance(given, str) else given


class Reference(Body):
    type: Literal["item_reference"]
    id: str


class TextOptions(Body):
    format: ResponseFormat | None = None


class ResponsesBody(GenerateBody):
    input: Annotated[
        list[Message | Reference],
        Field(max_length=MAX_MESSAGES, fail_fast=True),
        BeforeValidator(_as_items),
    ]
    instructions: str | None = None
    max_output_tokens: int | None = Field(None, ge=-1)
    text: TextOptions | None = None
    truncation: Literal["auto", "disabled"] | None = None
    previous_response_id: str | None = None
    store: bool | None = None
    conversation: None = None
    background: Literal[False] | None = None

    def turns(self) -> list[Turn]:
        """The conversation, without the instructions, which hold for one call only."""
        previous = self.previous_response_id
        turns = [*stored(previous, "previous_response_id")] if previous else []
        for item in self.input:
            turns += stored(item.id, "input") if isinstance(item, Reference) else [item.proto()]
            if len(turns) > MAX_MESSAGES:
                raise InvalidArgument(f"input: more than {MAX_MESSAGES:,} messages")
        return turns

    def proto(self, turns: list[Turn]) -> GenerateRequest:
        if self.instructions:
            turns = [Turn(role="system", content=self.instructions), *turns]
        reply_format = self.text.format if self.text else None
        request = self.request(turns, self.max_output_tokens, reply_format)
        request.drop_oldest_turns |= self.truncation == "auto"
        return request


class _Response:
    """One response, as an object or as the events that build it."""

    def __init__(self, call: Call, request: GenerateRequest, is_stored: bool) -> None:
        self._call = call
        self._numbers = count()
        self._id = f"resp_{secrets.token_hex(12)}"
        self._item_id = f"msg_{secrets.token_hex(12)}"
        self._place: Json = {"item_id": self._item_id, "output_index": 0, "content_index": 0}
        self.has_begun = False
        self._begun: Json = {
            "id": self._id,
            "object": "response",
            "created_at": int(time.time()),
            "model": model_name(request),
            "status": "in_progress",
            "output": [],
            "error": None,
            "incomplete_details": None,
            "store": is_stored,
            "tools": [],
            "tool_choice": "none",
            "parallel_tool_calls": False,
        }

    def keep(self, turns: list[Turn], reply: Reply) -> None:
        answer = Turn(role="assistant", content=reply.text)
        store(self._item_id, [answer])
        store(self._id, [*turns, answer])

    def finished(self, reply: Reply) -> Json:
        is_cut = reply.finish_reason == "length"
        return self._begun | {
            "status": _status(reply),
            "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
            "output": [self._item(_status(reply), _part(reply.text))],
            "usage": {
                "input_tokens": reply.prompt_tokens,
                "output_tokens": reply.completion_tokens,
                "total_tokens": reply.prompt_tokens + reply.completion_tokens,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens_details": {"reasoning_tokens": 0},
            },
            "onlevel": as_json(reply),
        }

    async def send_text(self, text: str) -> None:
        if not self.has_begun:
            self.has_begun = True
            await self._send("created", response=self._begun)
            await self._send("in_progress", response=self._begun)
            await self._send("output_item.added", output_index=0, item=self._item("in_progress"))
            await self._send("content_part.added", **self._place, part=_part(""))
        if text:
            await self._send("output_text.delta", **self._place, delta=text, logprobs=[])

    async def send_end(self, reply: Reply) -> None:
        part, status = _part(reply.text), _status(reply)
        await self._send("output_text.done", **self._place, text=reply.text, logprobs=[])
        await self._send("content_part.done", **self._place, part=part)
        await self._send("output_item.done", output_index=0, item=self._item(status, part))
        await self._send(status, response=self.finished(reply))
        await self._call.end_events(b"")

    async def send_failure(self, error: OnlevelError) -> None:
        cause = {"code": code_of(error), "message": str(error)}
        await self._send("failed", response=self._begun | {"status": "failed", "error": cause})

    def _item(self, status: str, *parts: Json) -> Json:
        kind = {"type": "message", "role": "assistant"}
        return {"id": self._item_id, **kind, "status": status, "content": parts}

    async def _send(self, kind: str, **fields: object) -> None:
        name = f"response.{kind}"
        await self._call.event(
            {"type": name, "sequence_number": next(self._numbers), **fields}, name
        )


async def respond(orchestrator: Orchestrator, call: Call) -> None:
    body = ResponsesBody.parse(await call.body())
    turns, is_stored = body.turns(), body.store is not False
    request = body.proto(turns)
    response = _Response(call, request, is_stored)
    try:
        async with aclosing(orchestrator.generate(request)) as pieces:
            async for piece in pieces:
                if body.stream:
                    await response.send_text(piece.text)
    except OnlevelError as error:
        if response.has_begun and not isinstance(error, DeadlineExceeded):
            await response.send_failure(error)
        raise
    if is_stored:
        response.keep(turns, piece.reply)
    if body.stream:
        await response.send_end(piece.reply)
    else:
        await call.json(response.finished(piece.reply))


def _status(reply: Reply) -> str:
    return "incomplete" if reply.finish_reason == "length" else "completed"


def _part(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": []}
