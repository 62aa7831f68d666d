"""Asks the LLM what a hard word means, where no dictionary says."""

import re
from collections.abc import Iterable
from contextlib import suppress

from cachetools import LRUCache

from onlevel.errors import Unavailable
from onlevel.v1 import orchestrator_pb2 as api
from onlevel_orchestrator.options import Options
from onlevel_orchestrator.prompts import task_prompt
from onlevel_orchestrator.task import NO_ROOM, Task

MAX_WORDS_A_REPLY = 8
MAX_TOKENS_A_GLOSS = 12
CACHED_GLOSSES = 10_000


class ModelGlosses:
    """The model sees the word alone, so one gloss serves every learner."""

    def __init__(self) -> None:
        self._cache = LRUCache[tuple[str, str], str](CACHED_GLOSSES)

    async def fill_in(self, words: Iterable[api.Word], task: Task) -> None:
        unexplained = [word for word in words if word.missed and not word.gloss]
        with suppress(*NO_ROOM, Unavailable):
            for lemma in list(dict.fromkeys(w.lemma for w in unexplained))[:MAX_WORDS_A_REPLY]:
                key = task.options.level.language, lemma
                if key not in self._cache:
                    self._cache[key] = await self._ask(lemma, task)
                for word in unexplained:
                    if word.lemma == lemma and self._cache[key]:
                        word.gloss, word.gloss_from_model = self._cache[key], True

    async def _ask(self, lemma: str, task: Task) -> str:
        level = task.options.level
        options = Options(level, temperature=0, max_tokens=MAX_TOKENS_A_GLOSS, stop=("\n", "."))
        gloss = await task.ask(task_prompt("gloss", level.language, lemma), options)
        cut_short = gloss.finish_reason == "length"
        return (re.sub(r"\s+\S*$", "…", gloss.text) if cut_short else gloss.text).strip()
