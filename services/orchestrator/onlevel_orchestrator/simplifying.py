"""Says one sentence of a text again in easier words, and holds the LLM to everything else in it.

Left alone, a small model drops or changes facts as it simplifies. So each draft is compared with
the original. At the first word that it has lost, the original's own words are put back, and the LLM
goes on from there.
"""

import re
from collections import Counter

from onlevel_orchestrator.alignment import Splice, first_loss
from onlevel_orchestrator.best_first import spells
from onlevel_orchestrator.decoding import Control, Decoder
from onlevel_orchestrator.fidelity import is_exact, is_faithful
from onlevel_orchestrator.lesson import Lesson
from onlevel_orchestrator.options import Options
from onlevel_orchestrator.prefix import Prefix
from onlevel_orchestrator.prompts import task_prompt
from onlevel_orchestrator.rewording import MAX_SHORTFALL
from onlevel_orchestrator.task import Task

MAX_DRAFTS = 6
# Anything longer is not a sentence, but a table or a text without full stops. It is left as it is.
MAX_SENTENCE_CHARACTERS = 1000
# A server that gives only text can't be steered, so its draft stands or falls by this share.
MIN_EASY_WORDS_KEPT = 0.5

_VERBATIM = re.compile(r"""`[^`]+`|https?://[^\s)]*\w|\b[\w.]+@[\w.]*\w|["“”「」『』*_|\[\]]""")
_DIGITS = re.compile(r"\d+")


async def simplified(task: Task, sentence: str) -> str:
    """The sentence comes back as it was, unless a draft is both easier and faithful."""
    lesson, level, old = task.lesson, task.options.level, _unwrapped(sentence)
    if len(old) > MAX_SENTENCE_CHARACTERS or not lesson.hard_lemmas(old):
        return sentence
    options = Options(
        level,
        temperature=0,
        # Some tokenizers take a token for each byte of Japanese.
        max_tokens=len(old.encode()) * 3 // 2,
        stop=("\n",),
        max_shortfall=MAX_SHORTFALL,
    )
    async with task.decoder(task_prompt("simplify", level.language, old), options) as decoder:
        if whole := await decoder.completion(Prefix()):
            new = whole.text.strip() if whole.finish_reason == "stop" else old
            return new if _is_better(lesson, old, new, MIN_EASY_WORDS_KEPT) else sentence
        for control in (task.control(), None):
            new = await _faithful_draft(lesson, decoder, old, control)
            if _is_better(lesson, old, new, easy_share=0):
                return new
    return sentence


def _unwrapped(sentence: str) -> str:
    return " ".join(re.sub(r"(?<=[、ぁ-ヿ一-鿿])\r?\n *", "", sentence).split())


def _is_better(lesson: Lesson, old: str, new: str, easy_share: float) -> bool:
    exact = {word.lemma for *_, word in lesson.read(old) if is_exact(word)}
    return (
        len(lesson.hard_lemmas(new)) < len(lesson.hard_lemmas(old))
        and is_faithful(lesson, old, new, exact, easy_share)
        and Counter(_VERBATIM.findall(old)) == Counter(_VERBATIM.findall(new))
        and {*map(int, _DIGITS.findall(old))} == {*map(int, _DIGITS.findall(new))}
    )


async def _faithful_draft(
    lesson: Lesson, decoder: Decoder, old: str, control: Control | None
) -> str:
    """A draft that has lost nothing, or else `old`."""
    draft, settled = Prefix(), Splice("", 0)
    for _ in range(MAX_DRAFTS):
        async for longer in decoder.decode(draft, 0, control):
            draft = longer
        if draft.finish_reason != "stop":
            break
        if not (loss := first_loss(lesson, old, draft.text.strip(), settled)):
            return draft.text.strip()
        if not (forced := await _spelled(decoder, loss.text)):
            break
        draft, settled = forced, loss
    return old


async def _spelled(decoder: Decoder, text: str) -> Prefix | None:
    """`text` in the LLM's own tokens, or None if at some step no candidate spells it."""
    wanted, prefix = text.encode(), Prefix()
    while len(prefix.text.lstrip()) < len(text) and not prefix.finish_reason:
        step = await decoder.step(prefix, 0)
        written = prefix.text.encode() + prefix.partial_character
        for index, token in enumerate(step.top_k.token_bytes):
            if spells(written, token, wanted):
                prefix = decoder.extend(step, index)
                break
        else:
            return None
    return prefix
