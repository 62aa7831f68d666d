"""Has the LLM say a sentence of its answer again in easier words, and checks the result.

The LLM then sees what it has to say, so fusion can choose among ways of saying it, and not among
things to say. A rewording that may have changed the meaning is thrown away.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

from onlevel_meter.sentences import ends_sentence
from onlevel_orchestrator.fidelity import is_faithful
from onlevel_orchestrator.meaning import Meaning
from onlevel_orchestrator.options import Options
from onlevel_orchestrator.prefix import Prefix
from onlevel_orchestrator.prompts import WORDING, task_prompt
from onlevel_orchestrator.task import NO_ROOM, Task

# Only tokens within this many nats of the top logit can be chosen, so a hard word with no likely
# substitute stays.
MAX_SHORTFALL = 2.0
# A rewording must keep this share of the sentence's easy content words.
MIN_EASY_WORDS_KEPT = 0.7
# Easy words are less exact, so a rewording may be this much longer.
EXTRA_TOKENS = 10


@dataclass
class Rewording:
    task: Task
    meaning: Meaning

    def avoidable(self, sentence: str) -> list[str]:
        """The sentence's hard lemmas that the answer does not depend on, in order."""
        lesson, key_words = self.task.lesson, self.meaning.key_words(sentence)
        learner = lesson.learner_after(sentence)
        hard = (word.lemma for *_, word in lesson.read(sentence) if learner.misses(word))
        return [lemma for lemma in dict.fromkeys(hard) if lemma not in key_words]

    async def with_fusion(self, sent: Prefix, draft: Prefix, sentence: str) -> Prefix | None:
        """The draft with its last sentence reworded. What has been `sent` stays as it is."""
        earlier = draft.text[: draft.text.rindex(sentence)]
        limit = min(len(draft.token_ids) + EXTRA_TOKENS, self.task.options.max_tokens)
        reworded = await self._ask(draft.text, sentence, sent, limit, attempt=0)
        new_sentence = reworded.text[len(earlier) :].strip()
        if reworded.finish_reason == "stop" and self._is_better(sentence, new_sentence):
            return replace(reworded, finish_reason="")
        return None

    async def as_text(self, sentence: str, attempt: int) -> str | None:
        """Rewords a sentence on a text-only server, which supports neither fusion nor a prefix."""
        limit = self.task.options.max_tokens
        reworded = await self._ask(sentence, sentence, Prefix(), limit, attempt)
        text = reworded.text.strip()
        return (
            text if reworded.finish_reason == "stop" and self._is_better(sentence, text) else None
        )

    async def _ask(
        self, text: str, sentence: str, start: Prefix, limit: int, attempt: int
    ) -> Prefix:
        task, language = self.task, self.task.options.level.language
        avoidable = self.avoidable(sentence)
        words = WORDING[language]["separator"].join(avoidable)
        options = Options(
            task.options.level,
            fusion_lambda=task.options.fusion_lambda,
            temperature=Options.temperature if attempt else 0,
            seed=task.options.seed,
            max_tokens=limit,
            max_shortfall=MAX_SHORTFALL,
        )
        control = task.control(free=task.lesson.hard_lemmas(text).difference(avoidable))
        with suppress(*NO_ROOM):
            return await task.ask(
                task_prompt("reword", language, text, words), options, control, start
            )
        return start

    def _is_better(self, old: str, new: str) -> bool:
        """Whether the new sentence is easier, and shows no sign of saying something else."""
        lesson = self.task.lesson
        return (
            len(lesson.hard_lemmas(new)) < len(lesson.hard_lemmas(old))
            and is_faithful(lesson, old, new, self.meaning.key_words(old), MIN_EASY_WORDS_KEPT)
            and ends_sentence(new, "")
            and not any(stop in new for stop in self.task.options.stop)
        )
