"""A search yields ever longer prefixes of the reply. Each is final, and the last is finished."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace
from typing import TypeAlias

from onlevel_orchestrator.answer import Answer
from onlevel_orchestrator.decoding import Decoder
from onlevel_orchestrator.elaboration import Elaboration
from onlevel_orchestrator.meaning import Meaning
from onlevel_orchestrator.overgenerate import easiest_draft
from onlevel_orchestrator.practice import with_target_words
from onlevel_orchestrator.prefix import Prefix
from onlevel_orchestrator.redrafting import sentence_by_sentence
from onlevel_orchestrator.task import Task

Search: TypeAlias = Callable[[Task, Prefix], AsyncGenerator[Prefix]]


async def token_by_token(task: Task, start: Prefix) -> AsyncGenerator[Prefix]:
    async with task.decoder() as decoder:
        if task.costs and (draft := await _text_only_draft(decoder, start)):
            yield await sentence_by_sentence(task, await _meaning(task), draft)
            return
        async for prefix in decoder.decode(start, task.options.seed, task.control()):
            yield prefix


async def answer_first(task: Task, reply: Prefix) -> AsyncGenerator[Prefix]:
    """The LLM gives its own answer, and fusion words the rest of the reply.

    What comes next depends only on the prefix and the seed, so a reply resumes after any of them.
    """
    meaning = await _meaning(task)
    # The answer may never call the predictor, so this call reports a misnamed or unavailable
    # predictor before any text is streamed.
    await task.predictor.scores(task.lesson.learner, "", [""])
    async with task.decoder() as decoder:
        if draft := await _text_only_draft(decoder, reply):
            yield await _practised(task, await sentence_by_sentence(task, meaning, draft))
            return
        answer, elaboration = Answer(task, decoder, meaning), Elaboration(task, decoder, meaning)
        async with aclosing(elaboration), aclosing(_sentences(answer, elaboration, reply)) as parts:
            async for prefix in parts:
                yield prefix


async def _sentences(
    answer: Answer, elaboration: Elaboration, reply: Prefix
) -> AsyncGenerator[Prefix]:
    task, meaning, more = answer.task, answer.meaning, None
    while not reply.finish_reason:
        has_answered = meaning.answers(reply.text) if more else await answer.is_complete(reply)
        more = await elaboration.next_sentence(reply) if has_answered else None
        if more and _crowds_out_targets(task, meaning, reply, more):
            break
        if more:
            yield (reply := await _practised(task, more))
        elif has_answered and not meaning.needs_whole_reply and not meaning.is_thin(reply.text):
            break
        else:
            # A reply may hold only two streams, and a rewording needs one.
            await elaboration.aclose()
            async for prefix in answer.stream_sentence(reply):
                yield (reply := await _practised(task, prefix))
    if not reply.finish_reason:
        yield await elaboration.with_closing_question(await with_target_words(task, reply))


async def easiest_of_several(task: Task, start: Prefix) -> AsyncGenerator[Prefix]:
    async def write(seed: int) -> Prefix:
        return await task.ask((), replace(task.options, seed=seed), start=start)

    yield await easiest_draft(write, task.options.seed, task.lesson)


def _crowds_out_targets(task: Task, meaning: Meaning, reply: Prefix, longer: Prefix) -> bool:
    """Whether an optional sentence adds none of the target words that the reply still lacks."""
    missing_from = task.lesson.targets.missing_from
    missing = missing_from(reply.text)
    return bool(missing) and not meaning.needs_whole_reply and missing_from(longer.text) == missing


async def _practised(task: Task, reply: Prefix) -> Prefix:
    """Adds the missing target words once the LLM has ended, unless a stop string may have."""
    has_ended = reply.finish_reason == "stop" and not task.options.stop
    return await with_target_words(task, reply) if has_ended else reply


async def _meaning(task: Task) -> Meaning:
    is_tutor = task.options.tutor_prompt
    return await asyncio.to_thread(Meaning, task.lesson, task.conversation, is_tutor)


async def _text_only_draft(decoder: Decoder, start: Prefix) -> Prefix | None:
    return None if start.finish_reason else await decoder.completion(start)
