"""Works a lesson's target words into a reply that lacks them, with a short sentence for each.

Pushing a word's tokens into the answer would bend its meaning, as any forced token does. So the
tutor speaks of itself instead, or asks the learner, and neither can make the answer false.
"""

from contextlib import suppress
from dataclasses import replace

from onlevel_meter.sentences import (
    current_sentence,
    ends_sentence,
    has_question,
    is_question,
    split_sentences,
)
from onlevel_orchestrator.elaboration import BAD_JAPANESE
from onlevel_orchestrator.prefix import Prefix
from onlevel_orchestrator.prompts import SHOWN_CHARACTERS, WORDING, task_prompt
from onlevel_orchestrator.task import NO_ROOM, Task

MAX_SENTENCE_TOKENS = 48
MAX_SHORTFALL = 1.0
# The first attempt is greedy, and the others are sampled.
ATTEMPTS = 3


async def with_target_words(task: Task, reply: Prefix) -> Prefix:
    """The last missing word makes the closing question, if the reply has none yet."""
    targets, space = task.lesson.targets, WORDING[task.options.level.language]["space"]
    for word in targets.due:
        if word not in (missing := targets.missing_from(reply.text)):
            continue
        asks = word == missing[-1] and not is_question(current_sentence(reply.text))
        with suppress(*NO_ROOM):
            if sentence := await _sentence_with(task, word, reply, asks):
                text = reply.text + space + sentence.text.strip()
                if not any(stop in text for stop in task.options.stop):
                    reply = replace(
                        reply, text=text, token_ids=reply.token_ids + sentence.token_ids
                    )
    return reply


async def _sentence_with(task: Task, word: str, reply: Prefix, asks: bool) -> Prefix | None:
    lesson, said = task.lesson, task.conversation[-1].content[-SHOWN_CHARACTERS:]
    if has_question(said):
        # The sentence would try to answer the question with the word, and be false.
        said = WORDING[task.options.level.language]["small_talk"]
    name = "target_question" if asks else "target_statement"
    prompt = task_prompt(name, task.options.level.language, said, word)
    limit = min(task.options.max_tokens - len(reply.token_ids), MAX_SENTENCE_TOKENS)
    control = task.control(free=lesson.hard_lemmas(reply.text))
    for attempt in range(ATTEMPTS if limit > 0 else 0):
        options = replace(
            task.options,
            temperature=0.8 if attempt else 0,
            seed=attempt,
            max_tokens=limit,
            max_shortfall=MAX_SHORTFALL + attempt,
            stop=("\n",),
        )
        sentence = await task.ask(prompt, options, control, one_sentence=True)
        text = sentence.text.strip()
        if (
            word in lesson.targets.used_in(text)
            and len(split_sentences(text)) == 1
            and ends_sentence(text, "")
            and not BAD_JAPANESE.search(text)
        ):
            return sentence
    return None
