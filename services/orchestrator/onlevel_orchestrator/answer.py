"""Writes the answer: the sentences that the LLM decodes without control.

Afterwards, a hard non-essential clause (an "aside") may be cut, and a sentence may be reworded.
"""

import re
from collections.abc import AsyncGenerator
from dataclasses import dataclass

from onlevel_meter.sentences import current_sentence, ends_sentence, split_sentences
from onlevel_orchestrator.decoding import Decoder
from onlevel_orchestrator.gist import learn_gist
from onlevel_orchestrator.meaning import Meaning
from onlevel_orchestrator.prefix import Prefix
from onlevel_orchestrator.rewording import Rewording
from onlevel_orchestrator.task import Task

# How many unsent sentences are drafted to see whether the LLM will state the gist, or another of
# the facts in the app's system messages.
LOOK_AHEAD_SENTENCES = 2
# An aside is cut only if the logit of a full stop there is within this many nats of the top logit.
MAX_FULL_STOP_SHORTFALL = 4.0
# An aside longer than this is streamed uncut, so that it does not delay the reply.
MAX_ASIDE_TOKENS = 48
# The latest tokens are held back, because replacing a hard word often changes the words before it.
LEAD_IN_TOKENS = 3
# Each rewording prefills the whole reply again, so replies longer than this are not reworded.
MAX_REWORDED_TOKENS = 80
# A rewording is refused if, under the answer's own prompt, the token where it first differs is this
# many nats below the top logit. That tells "a big place" from "rinse it until the water is white".
MAX_REWORDING_SHORTFALL = 5.5

# A sentence is still true without its last clause if that starts like this. Conditions and
# contrasts ("but", "unless", "only if") are not here, since the rest may be false without them.
_ASIDE = re.compile(
    r", (?:which|where|like|such as|including|an?|and (?:it|they|this|the)|\w+ing) | such as "
)
# In reply to a question, the examples are often the answer: "They eat plants, like bamboo."
_EXAMPLES = re.compile(r",? (?:like|such as|including) ")
_MAY_BECOME_ASIDE = re.compile(r"(?:,| such).{0,12}\Z")


@dataclass
class Answer:
    task: Task
    decoder: Decoder
    meaning: Meaning

    async def stream_sentence(self, reply: Prefix) -> AsyncGenerator[Prefix]:
        # held[0] has already been sent. Later prefixes wait while they may still be cut or
        # reworded.
        held = [reply]
        async for prefix in self._sentence(reply):
            held.append(prefix)
            while len(held) > 2 and not self._must_hold(held[0], held[1], prefix):
                del held[0]
                yield held[0]
        # Asking only now keeps the gist from delaying the reply's first words.
        await learn_gist(self.task, self.meaning)
        if with_facts := await self._extended_to_last_fact(held[-1]):
            yield with_facts
        else:
            draft = await self._without_aside(held)
            yield await self._reworded(held, draft) or draft

    async def is_complete(self, reply: Prefix) -> bool:
        step = await self.decoder.step(reply, self.task.options.seed)
        if step.starts_sentence or len(split_sentences(reply.text)) > 1:
            # A resumed reply must know what it knew when it had got this far.
            await learn_gist(self.task, self.meaning)
        return step.starts_sentence and self.meaning.answers(reply.text)

    def _sentence(self, prefix: Prefix) -> AsyncGenerator[Prefix]:
        return self.decoder.decode(prefix, self.task.options.seed, one_sentence=True)

    def _must_hold(self, sent: Prefix, following: Prefix, latest: Prefix) -> bool:
        """Whether the token after `sent` may still be replaced, judging by `latest`."""
        if _may_cut(sent, latest):
            return True
        # A sentence's first token always goes, so that a rewording begins with the same spacing.
        if len(latest.token_ids) > MAX_REWORDED_TOKENS or _is_between_sentences(sent.text):
            return False
        is_recent = len(latest.token_ids) - len(following.token_ids) < LEAD_IN_TOKENS
        return is_recent or bool(self._rewording.avoidable(current_sentence(latest.text)))

    async def _reworded(self, held: list[Prefix], draft: Prefix) -> Prefix | None:
        sentence = current_sentence(draft.text)
        if draft.finish_reason or len(draft.token_ids) > MAX_REWORDED_TOKENS:
            return None
        if self.meaning.is_verbatim(sentence) or not self._rewording.avoidable(sentence):
            return None
        reworded = await self._rewording.with_fusion(held[0], draft, sentence)
        return reworded if reworded and await self._is_plausible(held, reworded) else None

    async def _is_plausible(self, held: list[Prefix], reworded: Prefix) -> bool:
        """This costs no LLM step, because the draft has been through the same ones."""
        shared = [p for p in held if reworded.token_ids[: len(p.token_ids)] == p.token_ids][-1]
        top_k = await self.decoder.llm.top_k_after(shared)
        floor = max(top_k.logits) - MAX_REWORDING_SHORTFALL
        likely = {id_ for id_, x in zip(top_k.token_ids, top_k.logits, strict=True) if x >= floor}
        return likely.issuperset(reworded.token_ids[len(shared.token_ids) :][:1])

    @property
    def _rewording(self) -> Rewording:
        return Rewording(self.task, self.meaning)

    async def _extended_to_last_fact(self, draft: Prefix) -> Prefix | None:
        """Extends the draft to the last sentence that states the gist or a fact of the app's.

        Returns None if looking ahead finds no further fact.
        """
        kept, idle, unsaid = None, 0, self.meaning.unsaid_facts(draft.text)
        while unsaid and idle < LOOK_AHEAD_SENTENCES and not draft.finish_reason:
            draft, idle = [prefix async for prefix in self._sentence(draft)][-1], idle + 1
            if (remaining := self.meaning.unsaid_facts(draft.text)) != unsaid:
                kept, idle, unsaid = draft, 0, remaining
        return kept

    async def _without_aside(self, held: list[Prefix]) -> Prefix:
        draft = held[-1]
        for head in held[:-1]:
            if self._can_cut_aside(head.text, draft.text):
                step = await self.decoder.step(head, self.task.options.seed)
                for index, token in enumerate(step.top_k.token_bytes):
                    if token == b"." and step.fusion.shortfall(index) <= MAX_FULL_STOP_SHORTFALL:
                        return self.decoder.extend(step, index)
        return draft

    def _can_cut_aside(self, head: str, whole: str) -> bool:
        meaning, hard_lemmas = self.meaning, self.task.lesson.hard_lemmas
        may_be_asked_for = meaning.was_asked and not meaning.has_gist(head)
        return bool(
            _ASIDE.match(whole, len(head))
            and not (may_be_asked_for and _EXAMPLES.match(whole, len(head)))
            and whole.endswith((".", "!"))
            and hard_lemmas(head) < hard_lemmas(whole)
            and meaning.answers(whole)
            and meaning.names_something(current_sentence(head))
            and meaning.unsaid_facts(head) == meaning.unsaid_facts(whole)
            # The learner may have asked to hear a sentence again.
            and not meaning.was_said(current_sentence(whole))
        )


def _is_between_sentences(text: str) -> bool:
    return not text.strip() or ends_sentence(text, "")


def _may_cut(head: Prefix, latest: Prefix) -> bool:
    if len(latest.token_ids) - len(head.token_ids) > MAX_ASIDE_TOKENS:
        return False
    return any(start.match(latest.text, len(head.text)) for start in (_ASIDE, _MAY_BECOME_ASIDE))
