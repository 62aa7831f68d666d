"""The OpenAI-compatible chat completions and model list endpoints."""

import secrets
import time
from contextlib import aclosing

from onlevel.errors import NotFound
from onlevel.v1.orchestrator_pb2 import GenerateRequest, Reply
from onlevel_host.http.bodies import LEVEL_MODELS, PLAIN_MODEL, ChatBody, model_name
from onlevel_host.http.calls import Call
from onlevel_host.http.native import as_json
from onlevel_orchestrator.service import Orchestrator

_STARTED = int(time.time())
_MODELS = {
    name: {"id": name, "object": "model", "created": _STARTED, "owned_by": "onlevel"}
    for name in [*LEVEL_MODELS, PLAIN_MODEL]
}


async def list_models(call: Call) -> None:
    await call.json({"object": "list", "data": list(_MODELS.values())})


async def retrieve_model(call: Call) -> None:
    if not (model := _MODELS.get(call.request.path_params["name"].lower())):
        raise NotFound(f"model: give one of {', '.join(_MODELS)}")
    await call.json(model)


async def complete_chat(orchestrator: Orchestrator, call: Call) -> None:
    body = ChatBody.parse(await call.body())
    request = body.proto()
    envelope = _envelope(request, "chat.completion.chunk" if body.stream else "chat.completion")
    role = {"role": "assistant"}
    async with aclosing(orchestrator.generate(request)) as pieces:
        async for piece in pieces:
            if body.stream and (piece.text or role):
                delta = _choice(None, delta=role | {"content": piece.text})
                await call.event(envelope | delta | {"token_ids": list(piece.token_ids)})
                role = {}
    reply = piece.reply
    report = {"onlevel": as_json(reply)}
    if not body.stream:
        choice = _choice(reply.finish_reason, message=role | {"content": reply.text})
        await call.json(envelope | choice | _usage(reply) | report)
        return
    await call.event(envelope | _choice(reply.finish_reason, delta={}) | report)
    if body.stream_options and body.stream_options.include_usage:
        await call.event(envelope | {"choices": []} | _usage(reply))
    await call.end_events()


def _envelope(request: GenerateRequest, kind: str) -> dict[str, object]:
    return {
        "id": f"chatcmpl-{secrets.token_hex(12)}",
        "object": kind,
        "created": int(time.time()),
        "model": model_name(request),
    }


def _choice(finish_reason: str | None, **content: dict[str, str]) -> dict[str, object]:
    return {"choices": [{"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}]}


def _usage(reply: Reply) -> dict[str, object]:
    tokens = {"prompt_tokens": reply.prompt_tokens, "completion_tokens": reply.completion_tokens}
    return {"usage": tokens | {"total_tokens": sum(tokens.values())}}
