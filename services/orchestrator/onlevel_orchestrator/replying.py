"""Runs a search on as much of the conversation as fits, and cuts the reply into pieces."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from onlevel.errors import ContextLengthExceeded
from onlevel.v1 import orchestrator_pb2 as api
from onlevel_orchestrator.context_window import ever_shorter
from onlevel_orchestrator.prefix import Prefix
from onlevel_orchestrator.recipes import recipe_for
from onlevel_orchestrator.reports import piece_proto, reply_proto
from onlevel_orchestrator.task import Task
from onlevel_orchestrator.tutor_prompt import with_tutor_prompt


async def write_reply(
    task: Task, request: api.GenerateRequest, own_wording: str | None
) -> AsyncGenerator[api.GenerateResponse]:
    options, recipe = task.options, recipe_for(task.options)
    sent = Prefix(request.resume.text, tuple(request.resume.token_ids))
    for task.conversation in ever_shorter(request.messages):
        parts = recipe.prompt, own_wording, options.json_schema
        task.prompt = await asyncio.to_thread(
            with_tutor_prompt, task.conversation, task.lesson, *parts
        )
        latest = sent.finish("length") if len(sent.token_ids) >= options.max_tokens else sent
        try:
            async with aclosing(recipe.search(task, latest)) as prefixes:
                async for latest in prefixes:
                    if not latest.finish_reason and latest.can_be_sent(options.stop):
                        yield piece_proto(sent, latest)
                        sent = latest
            break
        except ContextLengthExceeded as error:
            if not options.drop_oldest_turns:
                raise
            refusal = error
    else:
        raise refusal
    last = piece_proto(sent, latest)
    last.reply.CopyFrom(await asyncio.to_thread(reply_proto, task, latest))
    last.reply.dropped_turns = len(request.messages) - len(task.conversation)
    yield last
