"""Writes what follows the answer, under full control. A sentence is sent only if it turns out well.

Where the LLM is sure of a hard word, forcing an easy one makes the sentence false or ungrammatical.
Such a sentence is abandoned, which loses nothing that the learner asked for.
"""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass

from onlevel_meter.sentences import ends_sentence
from onlevel_orchestrator.decoding import Choice, Decoder
from onlevel_orchestrator.meaning import Meaning
from onlevel_orchestrator.prefix import Prefix
from onlevel_orchestrator.sampling import derived_seed
from onlevel_orchestrator.task import Task

# A sentence is abandoned if control forces a token more than this many nats below the top logit,
# because such sentences are often false or ungrammatical.
MAX_SHORTFALL = 1.0
ATTEMPTS_A_SENTENCE = 2
# The last words of a sentence in progress are not judged yet, because half a word can look like two
# hard ones: 朝ごは is read as 朝, ご and は.
UNFINISHED_WORDS = 2


@dataclass
class Elaboration:
    task: Task
    meaning: Meaning

    async def next_sentence(self, decoder: Decoder, reply: Prefix) -> Prefix | None:
        """Returns the reply with one more sentence, or marked finished if the LLM ends it.

        Returns None if every attempt at the sentence is rejected.
        """
        lesson, seed = self.task.lesson, self.task.options.seed
        step = await decoder.step(reply, seed)
        if not step.top_k.token_bytes[step.fusion.uncontrolled]:
            return reply.finish("stop")
        # The answer's hard words are the ones being taught, so they may come again.
        control = self.task.control(free=lesson.hard_lemmas(reply.text))
        for attempt in range(ATTEMPTS_A_SENTENCE):
            choices = decoder.decode(reply, derived_seed(seed, attempt), control, one_sentence=True)
            if longer := await self.accepted(choices, reply, reply.text):
                # Half a sentence is of no use to a learner.
                return reply.finish("length") if longer.finish_reason == "length" else longer
        return None

    async def accepted(
        self, choices: AsyncGenerator[Choice], start: Prefix, said: str, allowance: int = 0
    ) -> Prefix | None:
        """Decodes one sentence after `start`, and returns the longer prefix, or None to reject it.

        The sentence must be plausible, complete and not a repeat. It may have up to `allowance`
        hard words that are not already in `said`.
        """
        lesson, longer, sentence = self.task.lesson, start, ""
        taught = lesson.hard_lemmas(said)

        def is_too_hard(unfinished_words: int) -> bool:
            learner, tokens = lesson.learner_after(said + sentence), lesson.read(sentence)
            words = [word for *_, word in tokens[: -unfinished_words or None]]
            return len({word.lemma for word in words if learner.misses(word)} - taught) > allowance

        async with aclosing(choices):
            async for longer, shortfall in choices:
                sentence = longer.text[len(start.text) :]
                if shortfall > MAX_SHORTFALL or is_too_hard(UNFINISHED_WORDS):
                    return None
        if longer.finish_reason == "length" or (longer.finish_reason and not sentence.strip()):
            return longer
        is_whole = ends_sentence(longer.text, "") or longer.finish_reason
        is_new = sentence.strip() not in said and not self.meaning.was_said(sentence)
        return longer if is_whole and is_new and not is_too_hard(0) else None
