"""Writes what follows the answer, under full control. A sentence is sent only if it turns out well.

Giving up on a sentence here loses nothing that the learner asked for.
"""

import re
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import replace

from onlevel_meter.sentences import current_sentence, ends_sentence, is_question
from onlevel_orchestrator.best_first import BestFirst
from onlevel_orchestrator.decoding import Decoder
from onlevel_orchestrator.meaning import Meaning
from onlevel_orchestrator.prefix import Prefix
from onlevel_orchestrator.prompts import WORDING
from onlevel_orchestrator.task import NO_ROOM, Task
from onlevel_orchestrator.tutor_prompt import with_examples, with_tutor_prompt

# The example exchanges are too simple for learners above the first two levels.
BEGINNER_LEVELS = 2
# The last words of a sentence in progress are not judged yet, because half a word can look like two
# hard ones: 朝ごは is read as 朝, ご and は.
UNFINISHED_WORDS = 2
# What small models write when the Japanese that they wanted is too hard, and a beginner would copy:
# a wrong particle, どんな without its noun, and agreeing with themselves.
BAD_JAPANESE = re.compile(r"を好きです|どんな[にの]|であります|\Aそう(?:なん)?です.?[。？]\Z")
# A beginner's Japanese question must be polite. The others are blunt, and often broken.
_BLUNT_QUESTION = re.compile(r"(?<!です)(?<!ます)(?<!した)(?<!せん)(?<!ょう)か[。？]\Z|[^か]？\Z")


class Elaboration:
    def __init__(self, task: Task, decoder: Decoder, meaning: Meaning) -> None:
        """`decoder` is the answer's own."""
        self._task, self._decoder, self._meaning = task, decoder, meaning
        self._examples_stream = AsyncExitStack()
        self._examples_decoder: Decoder | None = None
        self._is_beginner = task.options.level.rank < BEGINNER_LEVELS
        # An app's or an operator's own prompt sets a manner that the examples would pull against.
        self._follows_examples = (
            task.prompt[:1] == with_tutor_prompt([], task.lesson)
            and self._is_beginner
            and not meaning.needs_whole_reply
            # A missing target word needs the reply's second stream for its own sentence.
            and not task.lesson.targets.due
        )

    async def next_sentence(self, reply: Prefix) -> Prefix | None:
        """The reply with one more sentence, or marked finished. Returns None if none is found."""
        if await self._has_ended(reply):
            return reply.finish("stop")
        if self._follows_examples:
            longer = await self._after_examples(reply)
        else:
            longer = await self._search(self._decoder, reply)
        if longer and longer.finish_reason == "length":
            # Half a sentence is of no use to a learner, unless the answer still needs it.
            return None if self._meaning.is_thin(reply.text) else reply.finish("length")
        # Going on after its own question, a small model talks to itself.
        may_end = self._is_beginner and not self._meaning.needs_whole_reply
        is_last = longer and may_end and is_question(longer.text.strip())
        return longer.finish("stop") if longer and is_last else longer

    async def with_closing_question(self, reply: Prefix) -> Prefix:
        """Ends a reply that was cut short with a question, which invites an answer."""
        options = self._task.options
        has_room = len(reply.token_ids) < options.max_tokens
        if has_room and not is_question(current_sentence(reply.text)):
            openers = WORDING[options.level.language]["question_openers"]
            asked = await self._after_examples(reply, openers)
            if asked and is_question(asked.text.strip()):
                reply = asked
        return reply.finish("stop")

    async def aclose(self) -> None:
        """Frees the stream with the examples. It opens again if another sentence needs it."""
        self._examples_decoder = None
        await self._examples_stream.aclose()

    async def _has_ended(self, reply: Prefix) -> bool:
        """Whether the LLM would stop here. After the examples, that is asked only of the answer."""
        earlier = reply.text[: reply.text.rindex(current_sentence(reply.text))]
        if self._follows_examples and earlier.strip() and self._meaning.answers(earlier):
            return False
        step = await self._decoder.step(reply, self._task.options.seed)
        return not step.top_k.token_bytes[step.fusion.uncontrolled]

    async def _after_examples(self, reply: Prefix, openers: Sequence[str] = ()) -> Prefix | None:
        task = self._task
        with suppress(*NO_ROOM):
            if not self._examples_decoder:
                prompt = with_examples(task.conversation, task.lesson)
                # Sampling would lead the LLM away from the examples' easy words.
                opening = task.decoder(prompt, replace(task.options, temperature=0))
                self._examples_decoder = await self._examples_stream.enter_async_context(opening)
            return await self._search(self._examples_decoder, reply, openers)
        await self.aclose()
        return None

    async def _search(
        self, decoder: Decoder, reply: Prefix, openers: Sequence[str] = ()
    ) -> Prefix | None:
        lesson = self._task.lesson
        # The answer's hard words are the ones being taught, so they may come again.
        taught = lesson.hard_lemmas(reply.text)

        def is_easy(longer: Prefix, unfinished_words: int = UNFINISHED_WORDS) -> bool:
            learner = lesson.learner_after(longer.text)
            tokens = lesson.read(longer.text[len(reply.text) :])[: -unfinished_words or None]
            return {word.lemma for *_, word in tokens if learner.misses(word)} <= taught

        def accepts(longer: Prefix) -> bool:
            sentence = longer.text[len(reply.text) :].strip()
            if longer.finish_reason == "length":
                return True
            if not sentence:
                # A stop string may end the reply here, but fusion may not.
                return bool(self._task.options.stop) and longer.token_ids != reply.token_ids
            return (
                (ends_sentence(longer.text, "") or bool(longer.finish_reason))
                and (not openers or is_question(sentence))
                and is_easy(longer, 0)
                and self._reads_well(sentence, reply.text)
            )

        search = BestFirst(decoder, self._task.control(), reply, openers)
        return await search.sentence(is_easy, accepts)

    def _reads_well(self, sentence: str, said: str) -> bool:
        is_repeat = sentence in said or self._meaning.was_said(sentence)
        is_blunt = self._is_beginner and _BLUNT_QUESTION.search(sentence)
        return not (is_repeat or is_blunt or BAD_JAPANESE.search(sentence))
