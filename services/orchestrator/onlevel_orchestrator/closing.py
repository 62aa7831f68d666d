"""Ends a reply that was cut short with a question, which can't be false and invites an answer."""

from contextlib import aclosing, suppress
from dataclasses import replace

from onlevel_meter.levels import Language
from onlevel_meter.sentences import current_sentence, is_question
from onlevel_orchestrator.decoding import Decoder
from onlevel_orchestrator.elaboration import Elaboration
from onlevel_orchestrator.prefix import Prefix
from onlevel_orchestrator.prompts import WORDING, task_prompt
from onlevel_orchestrator.task import NO_ROOM

MAX_QUESTION_TOKENS = 40
# The question's prompt shows this much of the learner's message, and of the reply.
SHOWN_CHARACTERS = 400
# Small models often ask this in place of が好きです, and a beginner would copy it.
WRONG_PARTICLE = "を好きです"


async def with_closing_question(elaboration: Elaboration, reply: Prefix) -> Prefix:
    """The finished reply. It has no new question if it ends with one, or if none turns out well."""
    task, question = elaboration.task, Prefix()
    if not is_question(current_sentence(reply.text)):
        shown = task.conversation[-1].content[-SHOWN_CHARACTERS:], reply.text[:SHOWN_CHARACTERS]
        prompt = task_prompt("question", task.options.level.language, *shown)
        limit = min(task.options.max_tokens - len(reply.token_ids), MAX_QUESTION_TOKENS)
        options = replace(task.options, temperature=0, max_tokens=limit, stop=())
        with suppress(*NO_ROOM):
            async with task.decoder(prompt, options) as decoder:
                question = await _question(elaboration, decoder, reply.text)
    text = reply.text + question.text
    if any(stop in text for stop in task.options.stop):
        return reply.finish("stop")
    return Prefix(text, reply.token_ids + question.token_ids, finish_reason="stop")


async def _question(elaboration: Elaboration, decoder: Decoder, said: str) -> Prefix:
    """Tries a fused question with no new hard word, then an uncontrolled one with at most one.

    Returns an empty prefix if neither is accepted.
    """
    task = elaboration.task
    if label := await _label(decoder):
        for control, allowance in [(task.control(task.lesson.hard_lemmas(said)), 0), (None, 1)]:
            choices = decoder.decode(label, 0, control, one_sentence=True)
            asked = await elaboration.accepted(choices, label, said, allowance)
            if asked and _suits(asked.text, task.options.level.language):
                return Prefix(
                    asked.text[len(label.text) :], asked.token_ids[len(label.token_ids) :]
                )
    return Prefix()


def _suits(question: str, language: Language) -> bool:
    """Requires a question to address the learner, since others tend to echo the learner's own."""
    addressee = WORDING[language]["question"]["addressee"]
    return is_question(question) and addressee in question and WRONG_PARTICLE not in question


async def _label(decoder: Decoder) -> Prefix | None:
    """Decodes the "Q:" label of the few-shot examples, or returns None if the LLM omits it.

    Tokens after the label have mid-reply spacing, so they can be appended to the reply.
    """
    async with aclosing(decoder.decode(Prefix(), seed=0)) as choices:
        async for prefix, _ in choices:
            if prefix.text == "Q:":
                return prefix
            if prefix.text != "Q":
                break
    return None
