"""Runs a search on as much of the conversation as fits, and cuts the reply into pieces."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from onlevel.errors import ContextLengthExceeded
from onlevel.v1 import orchestrator_pb2 as api
from onlevel_meter.sentences import has_question
from onlevel_orchestrator.context_window import ever_shorter
from onlevel_orchestrator.prefix import Prefix
from onlevel_orchestrator.recipes import recipe_for
from onlevel_orchestrator.reports import piece_proto, reply_proto
from onlevel_orchestrator.searches import answer_first
from onlevel_orchestrator.task import Task
from onlevel_orchestrator.tutor_prompt import with_tutor_prompt


async def write_reply(
    task: Task, request: api.GenerateRequest, own_wording: str | None
) -> AsyncGenerator[api.GenerateResponse]:
    options, recipe = task.options, recipe_for(task.options)
    sent = Prefix(request.resume.text, tuple(request.resume.token_ids))
    parts = recipe.prompt, own_wording, options.json_schema, _prompted_words(task, request)
    for task.conversation in ever_shorter(request.messages):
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


def _prompted_words(task: Task, request: api.GenerateRequest) -> Sequence[str]:
    """Asked to use "cloud", a small model says that clouds make the sky blue.

    So where the words can be added afterwards, a question is answered without them.
    """
    is_asked = has_question(request.messages[-1].content)
    adds_them = recipe_for(task.options).search is answer_first and task.options.tutor_prompt
    return () if is_asked and adds_them else task.lesson.targets.due
